"""Policies for a queue, each of which gives just the result of a built-in one."""

from rehearse import View


def shortest_first(view: View) -> float:
    """`jobs.order: sjf`."""
    return float(view.job.estimate_s)


def first_fit(view: View) -> list[int]:
    """`jobs.backfill: first-fit`."""
    return [job.job for job in view.queue if job.gpus <= view.largest_fit]


def best_fit(view: View) -> list[dict[str, int]]:
    """`jobs.placement: best-fit`."""
    whole, rest = divmod(view.gpus, view.gpus_per_node)
    free = dict(zip(view.nodes, view.free, strict=True))
    taken = [node for node in free if free[node] == view.gpus_per_node][:whole]
    booking = [{"node": node, "gpus": view.gpus_per_node} for node in taken]
    if rest:
        others = [node for node in free if node not in taken and free[node] >= rest]
        booking.append({"node": min(others, key=free.__getitem__), "gpus": rest})
    return booking


def cheapest(view: View) -> int:
    """`jobs.pool_choice: cheapest`, where every pool has a price."""
    prices = [pool.usd_per_gpu_hour for pool in view.settings.pools]
    return int(min(((each.due_s - view.now_s) * prices[each.pool], each.pool) for each in view.options)[1])


def by_priority(view: View) -> list[int]:
    """`jobs.preemption: priority`."""
    lower = [job for job in view.stoppable if job.priority < view.job.priority]
    return [job.job for job in sorted(lower, key=lambda job: (job.priority, -job.started_s, job.job))]


def by_gain(view: View) -> dict[str, int] | None:
    """`jobs.resizing: by-gain`, on one pool."""
    if view.waiting:
        larger = [
            job for job in view.jobs if job.gpus > job.least and job.least in (s.gpus for s in job.sizes)
        ]
        room = view.free_gpus[0] + sum(job.gpus - job.least for job in larger)
        return (
            {"job": larger[0].job, "gpus": larger[0].least} if larger and room >= view.waiting.gpus else None
        )
    gains = [
        ((job.left_s / size.left_s - 1) / (size.gpus - job.gpus), job.job, size.gpus)
        for job in view.jobs
        for size in job.sizes
        if size.gpus > job.gpus and size.left_s < job.left_s
    ]
    return dict(zip(("job", "gpus"), max(gains)[1:], strict=True)) if gains else None
