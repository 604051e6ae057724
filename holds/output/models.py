from django.db import models

from holds.models import Hold


class Chunk(models.Model):
    """A stretch of an attempt's log. Offsets count characters, those left out included."""

    hold = models.ForeignKey(Hold, models.CASCADE, related_name="chunks", db_index=False)
    start = models.PositiveBigIntegerField()
    stop = models.PositiveBigIntegerField()
    text = models.TextField()

    class Meta:
        verbose_name = "piece of a log"
        verbose_name_plural = "pieces of logs"
        constraints = [models.UniqueConstraint("hold", "stop", name="one_chunk_per_end")]

    def __str__(self) -> str:
        return f"Log of {self.hold} from {self.start}"
