from workspaces.admin import access, users

__all__ = ["access", "users"]
