"""The lease: a timed, exclusive hold on a task."""
