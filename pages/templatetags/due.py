from django import template

from pages.work.due import due

register = template.Library()
register.filter("due", due)
