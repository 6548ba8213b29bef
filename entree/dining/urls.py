from django.contrib.auth.views import LogoutView
from django.urls import include, path

from entree.dining.menu.urls import urlpatterns as menu_pages
from entree.dining.views import (
    account,
    feedback,
    links,
    restaurant,
    saved,
    screen,
    search,
    start,
    study,
    survey,
    taste,
)

_account = [
    path("", account.show_account, name="account"),
    path("sign-up/", account.sign_up, name="sign_up"),
    path("sign-in/", account.SignInView.as_view(), name="sign_in"),
    path("confirm/", account.show_confirmation_sent, name="confirmation_sent"),
    path("confirm/<str:token>/", account.confirm_address, name="confirm_address"),
    path("history/", account.claim_history, name="claim_history"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("password/", account.ChangePasswordView.as_view(), name="change_password"),
    path("forgot/", account.ForgotPasswordView.as_view(), name="forgot_password"),
    path(
        "reset/<slug:uidb64>/<slug:token>/",
        account.ResetPasswordView.as_view(),
        name="reset_password",
    ),
    path("delete/", account.delete_account, name="delete_account"),
]
_me = [
    path("", taste.show_taste, name="taste"),
    path("remove/", taste.remove_preference, name="remove_preference"),
    path("download/", taste.download_data, name="download"),
    path("erase/", taste.erase_data, name="erase"),
    path("learning/", taste.update_learning, name="learning"),
    path("survey/", survey.handle_survey, name="survey"),
    path("feedback/", feedback.submit_feedback, name="feedback"),
    path("saved/", saved.show_saved_places, name="saved"),
    path("save/", saved.update_saved_place, name="save"),
]
# A new first segment must also go in the catalogue's RESERVED_SLUGS.
urlpatterns = [
    path("visits/<slug:token>/", screen.handle_screen, name="visit"),
    path("visits/<slug:token>/<int:number>/", screen.handle_screen),
    path("visits/", start.submit_start_form, name="start"),
    path("search/", search.show_search_results, name="search"),
    path("cities/", search.show_cities, name="cities"),
    path("account/", include(_account)),
    path("study/<slug:name>/", study.handle_consent, name="study"),
    path("study/<slug:name>/done/", study.show_questionnaire_link, name="questionnaire"),
    path("me/", include(_me)),
    path("<slug:slug>/", links.handle_city),
    path("<slug:slug>/<str:ref>/", restaurant.show_restaurant),
    *menu_pages,
]
