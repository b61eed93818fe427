from couldfail.api.library import check
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.model import Finding, Level, Report, Verdict

__all__ = ["Finding", "Level", "NotMeasured", "Report", "UserError", "Verdict", "check"]
__version__: str
_USE_WSL: str
