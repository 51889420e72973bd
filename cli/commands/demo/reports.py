"""The pages that a risk committee reads, and the prose that two of them need."""

from pathlib import Path

from fairpolicy.cli.commands.demo.story import Story
from fairpolicy.core.files import write_text

_PROSE = {
    "model-card": """\
authors: [Head of Credit Modelling]
model_details: |
  A logistic score of the probability that a credit card applicant defaults. It is a made-up model, written
  for this demonstration, and has decided no real application.
intended_use: |
  Approving or declining new personal credit cards. It must not be used for:

  - setting prices or credit limits
  - business lending, mortgages or collections
factors: |
  Sex and race are stated by the applicant, and are never inputs of the model. They are kept apart, for testing.
metrics: |
  A wrong decline shuts a good payer out of credit, so the approval of good payers is compared as well as
  approval rates. Calibration matters because provisions are drawn from the same score.
evaluation_data: |
  Generated applications that were held out before the model was set. Every one has an outcome, the declined
  too, which a real portfolio gets only from a credit bureau or by reject inference.
training_data: |
  The other side of the same split. It holds nobody without a credit history.
quantitative_analyses: |
  The groups of the generated portfolio differ a little in their credit history, and a lot in the wealth of
  their areas. A model that uses the area approves them at different rates, for little gain in accuracy.
ethical_considerations: |
  Credit history can carry past exclusion into new decisions. One cut-off serves everybody, and a declined
  applicant may ask for a person to review the decision.
caveats_and_recommendations: |
  Age and disability are not tested. Watch approval rates from the first day in production, and calibration
  as outcomes arrive.
""",
    "datasheet": """\
authors: [Head of Credit Data]
motivation: |
  To show a credit model being tested for fairness, with no real person's data.
composition: |
  Each row is one made-up application, with its outcome. Nobody lacks a credit history.
collection_process: |
  Drawn by a seeded generator. Nothing was collected from anyone.
preprocessing_and_labelling: |
  Nothing was cleaned. A default is drawn at random from each applicant's true probability.
uses: |
  Demonstration and training of staff. It says nothing of any real group, and must not inform a real decision.
distribution: |
  It may be shared freely.
maintenance: |
  It is not maintained: the same seed draws the same rows again.
""",
}


def write_documents() -> None:
    """The governance policy asks for both before a version can pass."""
    for kind, text in _PROSE.items():
        write_text(Path(f"documents/{kind}.yaml"), text)


def tell(story: Story) -> None:
    story.chapter(
        "Pages for the risk committee",
        "Each is one file that works offline and prints well. Its figures come from the evidence, and it is "
        "archived in the ledger by its hash.",
    )
    story.run("report release v1.json -o reports/release-1.html")
    story.run("report release v2.json -o reports/release-2.html")
    story.run("report model-card v2.json -o reports/model-card.html")
    story.run("report datasheet v2.json -o reports/datasheet.html")
    story.run("report dashboard --quarter 2026Q3 -o reports/dashboards")
