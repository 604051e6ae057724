"""One's own password."""

from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters

from pages.frame.access import PageRequest, page
from pages.frame.forms import form_page
from workspaces import account_log


@page
def password(request: PageRequest) -> HttpResponse:
    user = request.member.user
    form = PasswordChangeForm(user, request.POST if request.method == "POST" else None)
    form.fields["old_password"].label = "Current password"
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    form.fields["new_password2"].label = "New password again"
    form.fields["new_password2"].help_text = ""
    if form.is_valid():
        with transaction.atomic(), account_log.passwords_set_by(request.actor.name):
            form.save(commit=False).save(update_fields=["password"])
        request.user = user
        auth.update_session_auth_hash(request, user)
        messages.success(request, "Password changed. Your other browsers are signed out.")
        return redirect("password")
    return form_page(request, "settings/password.html", form)


urlpatterns = [path("settings/password", sensitive_post_parameters()(password), name="password")]
