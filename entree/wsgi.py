import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "entree.settings")
application = get_wsgi_application()
_ = get_resolver().reverse_dict  # import the views now, not during the first click
