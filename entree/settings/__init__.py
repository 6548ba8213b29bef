"""Every setting has a safe default, and is overridden by an environment variable."""

from entree.settings.base import *  # noqa: F403
from entree.settings.database import *  # noqa: F403
from entree.settings.mail import *  # noqa: F403
from entree.settings.product import *  # noqa: F403
from entree.settings.security import *  # noqa: F403
from entree.settings.site import *  # noqa: F403
