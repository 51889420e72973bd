"""The model card and the datasheet: their prose, their rules and their pages."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from ledgers import log, succeed, words
from markdown_it import MarkdownIt
from pages import HOSTILE, Read, bundle, page
from releases import MODEL, check, evidence, prose, register, split, write_yaml
from running import ROOT, run

from fairpolicy.reports.render.blocks import Bullets, Paragraph
from fairpolicy.reports.sections.prose import paragraphs
from fairpolicy.schemas.model_documents import PROSE, SECTIONS

KINDS = pytest.mark.parametrize("kind", SECTIONS)


def template(kind):
    return ROOT / f"reports/templates/{kind}.yaml"


def attach(kind, file):
    return run("model", "attach", MODEL, "1", file, "--kind", kind)


def result(rule):
    return next(each for each in json.loads(check("1", "--format", "json").stdout)["results"] if each["rule"] == rule)


@KINDS
def test_the_template_has_each_section_and_fails_on_all(kind):
    keys = [each.key for each in SECTIONS[kind]]
    content = yaml.safe_load(template(kind).read_text())
    assert list(content) == list(PROSE[kind].model_fields) == ["authors", *keys]
    assert all(content[each.key] == f"TODO: {each.prompt}\n" for each in SECTIONS[kind])
    Draft202012Validator(json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())).validate(content)
    register(documented=False)
    assert (result(kind)["outcome"], "is attached. Fill in" in result(kind)["message"]) == ("fail", True)
    assert "left as the template" in attach(kind, template(kind)).stderr
    found = result(kind)
    assert found["outcome"] == "fail"
    assert all(f'"{key}"' in found["message"] for key in keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "empty"),
        (" \n", "empty"),
        ("N/A", "empty"),
        ("tbd.", "empty"),
        (["", None], "empty"),
        ("***", "empty"),
        ("TODO: ask the data team", "left as the template"),
        ("say why these protected attributes\nare tested, and how they are known", "left as the template"),
        ("Stated by applicants.\nTODO: Say why these protected attributes are tested.", "left as the template"),
    ],
)
def test_one_unwritten_section_fails_and_is_named(text, cause):
    register()
    assert result("model-card")["outcome"] == "pass"
    attach("model-card", write_yaml("card.yaml", prose("model-card") | {"factors": text}))
    found = result("model-card")
    assert found["outcome"] == "fail"
    assert found["message"].startswith(f'In the model card, "factors" is {cause}.')
    assert run("model", "promote", MODEL, "1").exit_code == 1
    card = page("model-card")
    assert "Factors This section is not written yet." in card.text
    assert "TODO" not in card.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("factors: a\nintended_us: b\n", 'line 2: unknown key "intended_us". Did you mean "intended_use"?'),
        ("factors: a\nfactors: b\n", "repeated from line 1"),
        ("factors:\n  race: stated\n", '"factors" should be text'),
        ("motivation: A datasheet\n", 'unknown key "motivation"'),
        (f"factors: {'a' * 20_001}\n", "limit of 20,000 characters"),
    ],
    ids=range(5),
)
def test_a_mistake_is_refused_with_its_line(text, cause):
    register(documented=False)
    Path("card.yaml").write_text(text)
    refused = attach("model-card", "card.yaml")
    assert (refused.exit_code, cause in words(refused)) == (2, True), refused.output
    assert not log("--kind", "attachment")


def test_paragraphs_and_bullets():
    assert list(paragraphs("One\nline.\n\nNot for:\n- pricing and\n  limits\n* <b>\n\n-5% is text")) == [
        Paragraph("One line."),
        Paragraph("Not for:"),
        Bullets(["pricing and limits", "<b>"]),
        Paragraph("-5% is text"),
    ]


def test_a_numbered_list_keeps_its_lines_and_its_numbers():
    text = "Not for:\n1. pricing and\n   limits\n- even low ones\n2) collections"
    text += "\n\n3. loans\n(a) secured\n\nOn page\n12. It ends."
    assert list(paragraphs(text)) == [
        Paragraph("Not for:"),
        Bullets(["pricing and limits"], [1]),
        Bullets(["even low ones"]),
        Bullets(["collections"], [2]),
        Bullets(["loans"], [3]),
        Bullets(["(a) secured"]),
        Paragraph("On page 12. It ends."),
    ]


def test_the_model_card_opens_with_a_summary_that_has_the_mitigation():
    why = {"reason": "A gap by race.", "cost_in_utility": "1 point of AUC."}
    register(mitigation={"method": "reweighing", "settings": {"by": "race"}, **why})
    uses = {"intended_use": "New cards. It is not for:\n1. pricing\n2. collections"}
    attach("model-card", write_yaml("card.yaml", prose("model-card") | uses))
    check()
    card = page("model-card")
    summary = card.text.partition("Model details")[0]
    assert "Its use New cards. \N{HORIZONTAL ELLIPSIS} Fairness Passes by sex, race and age." in summary
    assert "Mitigation reweighing (by: race) Its reason A gap by race. Its cost 1 point of AUC." in summary
    assert '<ol><li value="1">pricing</li><li value="2">collections</li></ol>' in card.source
    assert "<ol>\n<li>pricing</li>\n<li>collections</li>\n</ol>" in markdown_page("model-card").source


def markdown_page(kind, *options):
    succeed("report", kind, "evidence.json", "-o", "page.md", *options)
    html = MarkdownIt("commonmark").enable("table").render(Path("page.md").read_text())
    Path("converted.html").write_text(html.replace("<table>", "<table><caption>table</caption>"))
    return Read("converted.html")


@KINDS
def test_a_page_has_the_latest_prose_and_the_evidences_figures(kind):
    register()
    check()
    first = SECTIONS[kind][0].key
    attach(kind, write_yaml("again.yaml", prose(kind) | {first: ["Revised.", "Twice."], "authors": "Head of Data"}))
    html, markdown = page(kind), markdown_page(kind)
    for each in (html, markdown):
        assert "Revised. Twice." in each.text
        assert "Written by Head of Data" in each.text
        assert all(f"{s.heading} {prose(kind)[s.key]}" in each.text for s in SECTIONS[kind][1:])
        assert f"{split().training.counts.good:,}" in each.text
        assert "Draft" not in each.text
        for group in evidence().attributes[1].groups:
            counts = group.counts
            others = (counts.approved, counts.declined) if kind == "model-card" else (counts.good, counts.bad)
            assert f"{group.name} {counts.rows:,} {others[0]:,} {others[1]:,}" in each.text
    assert len(html.tables["Revisions of the text, latest first"]) == 1, "both were attached today"
    assert all(each["files"][each["body"]["name"]] in html.text for each in log() if each["body"].get("kind") == kind)
    assert [list(each["files"]) for each in log("--kind", "report")] == [[f"{kind}.html"], [f"{kind}.md"]]


@KINDS
@pytest.mark.parametrize("name", HOSTILE)
def test_names_and_prose_stay_text_in_both_formats(kind, name):
    bundle({name: 0.5, "b": 0.5}, 5000, model=name, model_version="1")
    written = dict.fromkeys(prose(kind), f"# {name}\n\n- {name}")
    draft = write_yaml("draft.yaml", written | {"authors": [name]})
    for each in (page(kind, "--text", draft), markdown_page(kind, "--text", draft)):
        assert f"Written by {name}" in each.text
        assert each.text.count(f"# {name} {name}") == len(written)
        assert f"{name}, version 1" in each.text
        assert "Draft" in each.text
        assert not each.tags & {"script", "img"}
        assert 'href="http' not in each.source
