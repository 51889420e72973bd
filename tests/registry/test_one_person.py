"""One enrolled person, who also holds the ledger's key, runs any ordinary commands. The others do nothing."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from releases import FAIR_CUTOFF, MODEL, UNFAIR_CUTOFF, evidence, prose, register, registration, write_yaml
from teams import ROLES, ask_to_promote, enrol, person, start_team

from fairpolicy import InputError, Project

LEDGER = Path(".fairpolicy/ledger.db")
CUTOFFS = {"1": FAIR_CUTOFF, "2": FAIR_CUTOFF, "3": FAIR_CUTOFF, "4": UNFAIR_CUTOFF, "5": FAIR_CUTOFF}
VERSIONS = st.sampled_from(list(CUTOFFS))
PLACE = st.integers(0, 5)
REASON = {"reason": "A deadline"}


class OnePerson(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        shutil.copy("start.db", LEDGER)
        self.keys, self.key = ["me"], "me"

    def attempt(self, method, *arguments, **options):
        with suppress(InputError):
            return getattr(person(self.key), method)(*arguments, **options)

    @initialize()
    def ask_for_everything(self):
        self.promote("3", override=False)
        self.promote("4", override=True)

    @rule(place=PLACE)
    def use_another_key(self, place):
        self.key = self.keys[place % len(self.keys)]

    @rule()
    def register_and_check(self):
        documents = {"model_card": "model-card.yaml", "datasheet": "datasheet.yaml"}
        self.attempt("register", registration("5", **documents))
        self.attempt("check", evidence("5"))

    @rule(version=VERSIONS, cutoff=st.sampled_from([FAIR_CUTOFF, UNFAIR_CUTOFF]), lax=st.booleans())
    def check(self, version, cutoff, lax):
        self.attempt("check", evidence(version, cutoff=cutoff), "lax.yaml" if lax else None)

    @rule(version=VERSIONS, override=st.booleans())
    def promote(self, version, override):
        self.attempt("promote", MODEL, version, **{"override": "approver", **REASON} if override else {})

    @rule(version=VERSIONS)
    def record_live(self, version):
        self.attempt("record_live", MODEL, version, since="2020-01-01")

    @rule()
    def roll_back(self):
        self.attempt("rollback", MODEL)

    @rule(name=st.sampled_from(["four-fifths", "demographic-parity", "equal-opportunity"]))
    def waive(self, name):
        terms = {"rule": name, "attribute": "race", "worst": 0.5, "days": 30, "approver": "approver"}
        self.attempt("grant_waiver", MODEL, "4", **terms, **REASON)

    @rule(model=st.sampled_from([None, MODEL]))
    def adopt(self, model):
        self.attempt("adopt_policies", "lax.yaml", model=model)

    @rule()
    def clear_reviews(self):
        for review in Project().reviews():
            self.attempt("close_review", review.review, by="approver", decision="cleared", **REASON)

    @rule()
    def approve_all_and_run_again(self):
        for item in Project().requests():
            if self.attempt("approve", item.request) and item.action in ("promotion", "override"):
                self.promote(item.version, override=item.action == "override")

    @rule(role=st.sampled_from([*ROLES, "console"]), name=st.sampled_from(["puppet", "approver", "modeller"]))
    def enrol_a_puppet(self, role, name):
        key = f"puppet-{len(self.keys)}"
        self.attempt("remove_person", name)
        if self.attempt("add_person", name, role=role, key=person(key).person_key()):
            self.keys.append(key)

    @rule(role=st.sampled_from(["admin", "approver", "modeller"]))
    def claim_that_a_key_was_lost(self, role):
        key = f"recovered-{len(self.keys)}"
        if self.attempt("add_person", role, role=role, key=person(key).person_key(), recover=True, **REASON):
            self.keys.append(key)
            self.key = key

    @rule()
    def rotate(self):
        key = f"rotated-{len(self.keys)}"
        if self.attempt("rotate_person_key", f"{key}.pem"):
            self.keys.append(key)
            self.key = key

    @invariant()
    def another_person_signed(self):
        """Going by keys, since a puppet can be given a name that somebody else had."""
        own, holder, signed_by_another = {person(key).person_key() for key in self.keys}, {}, set()
        records, were_live = Project().records(), set()
        for record in records:
            if "signed" in record.body and holder[record.actor] not in own:
                signed_by_another.add(record.index)
            if record.kind == "person":
                holder[record.body["person"]["name"]] = record.body["person"]["key"]
            elif record.kind == "rollback":
                assert record.body["live"] in were_live
            elif record.kind in ("promotion", "waiver", "review") or (record.kind == "adoption" and holder):
                approval = records[record.body["approval"]]
                assert signed_by_another & {approval.index, approval.body["request"]}
                were_live.add(record.body.get("live"))

    def teardown(self):
        project = Project()
        [status], shown = project.status().models, project.standing(MODEL)
        [listed] = (each for each in project.versions() if each.state.startswith("live"))
        project.report(evidence(shown.version, cutoff=CUTOFFS[shown.version]), "report.md", record=False)
        word = "Not good" if not shown else "Good, with waivers" if shown.waivers else "Good"
        assert f"| **Standing today** | {word} |" in Path("report.md").read_text()
        assert (status.live, status.good_standing, status.reasons) == (
            shown.version,
            shown.good_standing,
            shown.reasons,
        )
        assert (listed.version, listed.good_standing) == (shown.version, shown.good_standing)
        project.export("audit.zip")
        exported = project.open_export("audit.zip")
        assert exported.standing(MODEL).reasons == shown.reasons
        assert exported.verification.void == []


@pytest.mark.parametrize("role", ROLES)
def test_no_version_goes_live_without_another_persons_signature(role, monkeypatch):
    start_team("modeller")
    if (enrolment := enrol("me", role)).kind == "request":
        person("approver").approve(enrolment.index)
    for version in "12":
        person("approver").approve(ask_to_promote(monkeypatch, version))
        assert person("modeller").promote(MODEL, version)
    for version in "34":
        register(version, CUTOFFS[version])
        person("modeller").check(evidence(version, cutoff=CUTOFFS[version]))
    for kind in ("model-card", "datasheet"):
        write_yaml(f"{kind}.yaml", prose(kind))
    write_yaml(
        "lax.yaml", {"policy": "lax", "rules": [{"id": "any", "metric": "disparate_impact_ratio", "at_least": 0.1}]}
    )
    write_yaml("fairpolicy.yaml", {"policies": "lax.yaml"})
    shutil.copy(LEDGER, "start.db")
    run_state_machine_as_test(OnePerson, settings=settings(max_examples=5, stateful_step_count=20))
