"""`dibs land`: the merge queue. It is a runner whose attempts merge, check and push."""
