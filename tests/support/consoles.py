"""The console as a person's browser meets it, with no server in between."""

from functools import partial
from html.parser import HTMLParser

from fairpolicy import Project
from fairpolicy.web.server import personal_console

URL = "http://localhost"


class Screen(HTMLParser):
    """A response: its `status`, `path`, `source`, `text`, `links`, and the `fields` of its main part as they stand."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.path = response, response.status_code, response.request.full_path.rstrip("?")
        self.source, self.fields, self.links, self.tags = response.text, {}, [], set()
        self._words, self._name = [], None
        self.feed(self.source)
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        if tag == "main":
            self.fields = {name: value for name, value in self.fields.items() if name == "csrf_token"}
        elif tag == "a":
            self.links.append(given["href"])
        elif tag in ("textarea", "select"):
            self._name = given["name"]
        elif tag == "option" and ("selected" in given or self._name not in self.fields):
            self.fields[self._name] = given["value"]
        elif tag == "input" and given["type"] in ("checkbox", "radio"):
            self.fields.setdefault(given["name"], []).extend([given["value"]] * ("checked" in given))
        elif tag == "input" and given["type"] != "file":
            self.fields[given["name"]] = given.get("value", "")

    def handle_data(self, data):
        self._words.append(data)
        if self.lasttag == "textarea" and self._name:
            self.fields[self._name] = data

    def handle_endtag(self, tag):
        if tag == "textarea":
            self._name = None


class Browser:
    def __init__(self, app):
        self.app, self.client = app, app.test_client()

    def open(self, path):
        return Screen(self.client.get(path, follow_redirects=True))

    def send(self, screen, action=None, site="same-origin", **typed):
        """Sends the fields of a screen, or of a path's, with some changed. A file is (stream, name)."""
        screen = self.open(screen) if isinstance(screen, str) else screen
        sent = {"data": screen.fields | typed, "headers": {"Sec-Fetch-Site": site}}
        return Screen(self.client.post(action or screen.path, **sent, follow_redirects=True))


def signed_in(name=None, **settings):
    """A console of its own for one of `teams.person`, or with no name for whoever works alone."""
    console = personal_console(URL, partial(Project, person_key=name and f"{name}.pem", **settings))
    console.app.testing = True
    browser = Browser(console.app)
    (link,) = console.links.values()
    assert browser.client.get(link).status_code == 303
    return browser
