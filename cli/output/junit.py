"""The verdict for a CI server. An inconclusive result is an error, never a skip, which would show green."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairpolicy.core.escaping import printable
from fairpolicy.schemas.verdict import Result, Verdict
from fairpolicy.wording import headline
from fairpolicy.wording import verdicts as summary

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(verdicts: dict[str, Verdict]) -> str:
    root = Element("testsuites", name="fairpolicy")
    for file, verdict in verdicts.items():
        suite = SubElement(root, "testsuite", name=printable(file))
        for result in verdict.results:
            _add_case(suite, result)
        if all(result.warning for result in verdict.results):
            case = SubElement(suite, "testcase", classname="fairpolicy", name="verdict")
            SubElement(case, "error", type=verdict.outcome, message=printable(headline(verdict)))
        remarks = [headline(verdict), summary.against_policies(verdict)]
        remarks += [*summary.loosening_sentences(verdict), *verdict.notes]
        SubElement(suite, "system-out").text = "\n".join(map(printable, remarks))
    for element in (root, *root):
        element.attrib.update({name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()})
    indent(root)
    return tostring(root).decode()


def _add_case(suite: Element, result: Result) -> None:
    case = SubElement(
        suite, "testcase", classname=printable(result.policy), name=printable(summary.result_name(result))
    )
    message = printable(result.message)
    if result.outcome == "pass":
        SubElement(case, "system-out").text = (
            f"Reported, with no limit. {message}" if result.shown_outcome == "reported" else message
        )
    elif result.warning or result.outcome == "waived":
        SubElement(case, "skipped", message=f"{result.outcome}{' (warning)' * result.warning}: {message}")
    else:
        tag = "failure" if result.outcome == "fail" else "error"
        SubElement(case, tag, type=result.outcome, message=message).text = "\n".join(map(printable, _body(result)))


def _body(result: Result) -> list[str]:
    """Some servers show only this, and not the message."""
    _, _, value, limit, interval, _ = summary.result_cells(result)
    to_do = result.on_breach if result.outcome == "fail" else None
    entries = {"Value": value, "Limit": value and limit, "95% interval": interval, "To do": to_do}
    return [result.message, *(f"{label}: {text}" for label, text in entries.items() if text)]
