from django.urls import path

from entree.dining.menu import views

urlpatterns = [
    path("<slug:city>/<str:ref>/menu/", views.show_menu, name="menu"),
    path("<slug:city>/<str:ref>/menu/had/", views.update_mark, name="had"),
]
