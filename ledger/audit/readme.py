"""The page in an export that tells an auditor what it is, and how to check it."""

import json
from textwrap import fill

from fairpolicy.core.time import readable
from fairpolicy.ledger.log.records import KEY_REPLACED, KeyHistory
from fairpolicy.schemas.records.entry import ExportFacts, Scope

PARTIAL_PROVES = (
    "It proves that each record in it is in the ledger, unchanged. It cannot prove that no relevant"
    " record was left out, such as a failed check. For that, ask for a whole export."
)

_PAGE = """\
fairpolicy audit export
=======================

Ledger:    {origin}
Exported:  {exported_at} UTC, with fairpolicy {version}
Holds:     {count:,} of the ledger's {size:,} records

{extent}
{breaks}
How to check it
---------------

1. Get the ledger's public key from its owner, by a route that you trust, and save it as
   key.txt. Do not take it from this export: whoever forged an export would supply their own.
2. Install fairpolicy on your own computer. Checking needs no network and no private key.
3. Run this on the ZIP file as you received it:

       fairpolicy ledger verify audit.zip --key key.txt

   If you were given a checkpoint at an earlier date, add --checkpoint FILE. Only that can show
   that records were cut from the end, or rewritten by the holder of the key. If it has a
   timestamp, add --authority FILE, with the root certificate of the timestamp authority.

Exit code 0 means verified. 1 means that a record was changed, lacks an approval or gives a false
time, and the first is named. 2 means that the input cannot be used. 3 means consistent, but
with no key to tell who signed it.

Keep checkpoint.txt, and give it to --checkpoint when you check the next export.

What is in it
-------------

index.html           Start here, in any browser: the models, the team and the policies.
pages/               Each model's timeline, and a page for each version.
policies.json        Only if no policies were adopted: those configured at the export.
records.csv          The records, for a spreadsheet. Times are UTC. An apostrophe is
                     put before any text that a spreadsheet would run as a formula.
files/               The evidence, policies, verdicts and documents that the records name, each
                     under its SHA-256 hash. The "files" column of records.csv says which is which.
records.jsonl        The records as they were signed, one to a line. These are what is verified.
signatures.jsonl     Their Ed25519 signatures{proofs}.
{leaves}checkpoint.txt       The ledger's size and Merkle root, signed (C2SP tlog-checkpoint).
manifest.dsse.json   The hash of every other file, signed (an in-toto statement in DSSE).

Which model decided a loan?
---------------------------

Unpack the whole ZIP file and open index.html. Click the model, and find the loan's date in its
timeline, which names the version and who approved it. Click the version for its features,
thresholds, mitigation and verdicts.

The pages were made by whoever exported. To work the answer out from the signed records, run:

    fairpolicy model show MODEL --at 2026-03-31 --export audit.zip

The pages withhold figures that rest on few people. The records and their files do not.

What it cannot show
-------------------

That the data behind the evidence was true and complete, that the version recorded as live is
the one that ran, that the clock was right, or that the model was lawful.

docs/ledger-format.md in fairpolicy's source specifies each file, for a verifier of your own.
"""


def describe_scope(scope: Scope) -> str:
    model = "" if scope.model is None else f" of the model {json.dumps(scope.model)}"
    since = f" from {readable(scope.since)} UTC" if scope.since else ""
    until = f" before {readable(scope.until)} UTC" if scope.until else ""
    return f"records{model}{since}{until}"


def instructions(facts: ExportFacts, count: int, size: int, keys: KeyHistory) -> str:
    whole = facts.scope.whole
    extent = (
        "This is the whole ledger."
        if whole
        else f"THIS EXPORT IS PARTIAL. It holds the {describe_scope(facts.scope)}, those that they rest on,"
        f" and the ledger's own. {PARTIAL_PROVES}"
    )
    breaks = "".join(
        f"\nBREAK: at record {record.index} the signing key was declared lost and replaced. Give --key once"
        "\nfor the key before the break, and once for the key after it.\n"
        for _, record in keys.periods
        if record.kind == KEY_REPLACED
    )
    return _PAGE.format(
        origin=facts.origin,
        exported_at=readable(facts.exported_at),
        version=facts.fairpolicy_version,
        count=count,
        size=size,
        extent=fill(extent, 96),
        breaks=breaks,
        proofs="" if whole else ", and the proof that each is in the ledger",
        leaves="" if whole else "leaves.txt           The hash of every record of the ledger, those left out too.\n",
    )
