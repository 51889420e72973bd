"""The console in the browser. Like the command line it calls `Project` and shows the result, and has no rule.

To add a page, write a module with a Flask `blueprint` and list it in `app.PAGES`, which is also the navigation. The
blueprint is named after the module, and its view `index` is the page that the navigation leads to.

    @blueprint.route("/things/<int:number>", methods=["GET", "POST"])
    def thing(number: int) -> ResponseReturnValue:
        if request.method == "POST":
            with attempt(reason="Reason"):            # fields by name, with their labels
                project().change_thing(number, reason=typed("reason"))
                return done("It is recorded.", url_for(".index"))
        return render_template("thing.html", thing=project().thing(number))

- Every view needs a session, and every POST its CSRF token. `sessions.project()` acts as whoever is signed in.
- `forms.attempt` catches an InputError and goes on after its block, so the form is shown again with what was typed
  and each mistake beside its field. Outside it, an InputError becomes a page that says what is wrong.
- A POST that ends in `forms.done` is carried out once, however often it is sent.
- A template extends base.html and imports the macros of forms.html. `show(block)` draws a block of the reports
  (`fairpolicy.pages.blocks`), and `badge(outcome, label)` a badge. The styles are the reports' and static/console.css.
  The content security policy allows no inline style or script.

`demo.py` says what the demo has to leave for `fairpolicy serve --demo FOLDER`.
"""
