"""The Agent work board."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from pages.frame.access import PageRequest, page


@page
def board(request: PageRequest) -> HttpResponse:
    return render(request, "board/board.html")


urlpatterns = [path("", board), path("board", board, name="board")]
