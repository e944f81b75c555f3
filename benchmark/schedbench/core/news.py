"""What a method is told of a machine that something else schedules."""

from schedbench.kernels.layout import record

# A job LEAVES the queue if it never ran. In a ROUND, the method puts the waiting jobs in order.
ARRIVES, STARTS, ENDS, LEAVES, ROUND = range(5)
NEWS = record("kind job now since free")  # `since` is when a job began to wait; `free` is in CPUs
