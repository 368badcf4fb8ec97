"""Policies for training, each of which gives just the result of a built-in one."""

from rehearse import View


def fastest_pool(view: View) -> dict[str, int]:
    """`training.allocation: fastest-pool`, for a job that may use the whole cluster."""
    pools = view.settings.pools
    sizes = [pool.nodes * pool.gpus_per_node for pool in pools]
    best = max(range(len(pools)), key=lambda at: float(pools[at].tflops))
    return {"first_gpu": sum(sizes[:best]), "gpus": sizes[best]}


def one_forward_one_backward(view: View) -> list[list[str]]:
    """`training.schedule: 1f1b`, without virtual stages."""
    orders = []
    for stage in range(view.stages):
        warm_up = min(view.micro_batches, view.stages - 1 - stage)
        order = []
        for turn in range(view.micro_batches + warm_up):
            if turn < view.micro_batches:
                order.append(f"F{turn}")
            if turn >= warm_up:
                order.append(f"B{turn - warm_up}")
        orders.append(order)
    return orders
