from ..errors import NoResearchError
from .results import require_research

__all__ = ["NoResearchError", "require_research"]
