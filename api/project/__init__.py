"""`Project`, with one method for each thing that a user can do. Each file here holds the methods of one topic.

A method imports what it needs when it is called, so that a command loads only the libraries that it uses.
"""

from fairpolicy.project.alternatives import AlternativesMethods
from fairpolicy.project.analysis import AnalysisMethods
from fairpolicy.project.audit import AuditMethods
from fairpolicy.project.console import ConsoleMethods
from fairpolicy.project.drafts import DraftMethods
from fairpolicy.project.investigation import InvestigationMethods
from fairpolicy.project.monitoring import MonitoringMethods
from fairpolicy.project.releases import ReleaseMethods
from fairpolicy.project.reports import ReportMethods
from fairpolicy.project.team import TeamMethods
from fairpolicy.project.versions import VersionMethods


class Project(
    ReleaseMethods,
    InvestigationMethods,
    AnalysisMethods,
    AlternativesMethods,
    DraftMethods,
    VersionMethods,
    MonitoringMethods,
    ReportMethods,
    ConsoleMethods,
    TeamMethods,
    AuditMethods,
):
    """All that the command line does, in one folder and for one actor.

    A project holds no connection, so several can work at once, in any threads.
    Unusable input raises InputError. A fail is a result, not an error.
    """
