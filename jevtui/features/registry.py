"""Every feature but approvals, which the engine's holds are built around."""

from jevtui.features.approval_stats import ApprovalStats
from jevtui.features.compaction.feature import Compaction
from jevtui.features.contain.feature import Contain
from jevtui.features.done_check import DoneCheck
from jevtui.features.feature import Feature, Services
from jevtui.features.find.feature import Find
from jevtui.features.questions import AgentQuestions
from jevtui.features.results import Results
from jevtui.features.routing.feature import Routing
from jevtui.features.saving.feature import Saving
from jevtui.features.screen.feature import Screen
from jevtui.features.scrub.feature import Scrub
from jevtui.features.tools.feature import Tools
from jevtui.features.watchers import Watchers


def all_features(services: Services) -> list[Feature]:
    scrub, screen = Scrub(services), Screen(services)
    others = (Tools, Find, DoneCheck, Watchers, AgentQuestions, ApprovalStats, Compaction, Routing)
    features = [scrub, screen, Results(services, scrub, screen)]
    # Saving comes last, to see the disk as the call will find it and as it is left.
    return [Contain(services), *features, *(each(services) for each in others), Saving(services)]
