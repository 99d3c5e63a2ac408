"""nbgrader's own late penalty, for a course that sets one in nbgrader_config.py."""

from traitlets.config import Config


class LatePlugin:
    def __init__(self, config: Config) -> None:
        from nbgrader.preprocessors import AssignLatePenalties  # slow, and few exports need it

        lateness = AssignLatePenalties(config=config)
        lateness.init_plugin()
        self._plugin = lateness.plugin_inst

    @staticmethod
    def is_set(config: Config) -> bool:
        return bool(config.get("LateSubmissionPlugin") or config.get("AssignLatePenalties"))

    def penalty(self, student: str, score: float, seconds_late: float) -> float | None:
        """Return None if the work is on time, or if the plug-in has no answer."""
        if seconds_late <= 0:
            return None
        asked = self._plugin.late_submission_penalty(student, score, seconds_late)
        return None if asked is None else float(min(max(asked, 0), score))
