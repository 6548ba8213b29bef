"""What a web process does before it takes requests."""

import gc
import logging

from django.db import Error, connection

from entree.common.background import background_thread
from entree.dining.services.warming import CityWarmer, preload_cities

logger = logging.getLogger(__name__)


def warm_up_process() -> None:
    """Load what takes long to load, and start the thread that keeps it current."""
    try:
        preload_cities()
    except Error as error:  # the process must still start, to answer 503 and to recover
        logger.warning("The caches could not be loaded: %s", error)
    connection.close()
    gc.collect()
    gc.freeze()  # or else each full collection stalls a request while it traverses all of this
    background_thread.start(CityWarmer().refresh_cities)
