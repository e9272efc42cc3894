"""Guards for a server. A stranger is refused, and every failure goes back as an envelope.

router.py     makes the router, and `a2a_router` for any graph
route.py      connects the guard to FastAPI
guard.py      the steps around one request: read it, check it, run it, reply
checks.py     who may ask, and for which models and hints
deadline.py   stops a run that is too slow, or whose caller has gone
running.py    what goes into the graph, and what may come out
docs_page.py  what FastAPI shows at /docs
"""

from .checks import Bearer, check_token
from .router import a2a_router, guarded_router
from .running import final_text, run_config, run_graph

__all__ = [
    "Bearer",
    "a2a_router",
    "check_token",
    "final_text",
    "guarded_router",
    "run_config",
    "run_graph",
]
