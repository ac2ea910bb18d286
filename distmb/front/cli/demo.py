"""`distmb demo`."""

from textwrap import indent
from typing import Annotated

from typer import Option

import distmb
from distmb.front.cli.console import check_outputs
from distmb.front.cli.learn import save_all, summary
from distmb.front.cli.options import Outputs, Workers

TARGET = "QoE"
NEW_ROWS = 2000


def demo(
    outputs: Outputs = None,
    rows: Annotated[int, Option(min=100, max=10**7, metavar="N", help="Rows to draw.")] = 5000,
    seed: Annotated[int, Option(min=0, metavar="N", help="Random seed for the rows.")] = 1,
    *,
    where: Workers,
) -> None:
    """Run the whole job on a synthetic example.

    Samples a made-up network of video quality of experience, learns it back, compares it with the
    truth, reads off a blanket and predicts. Writes no file unless -o names one.
    """
    from distmb.graph.distance import compare
    from distmb.model.example import qoe_model

    check_outputs(outputs)
    truth = qoe_model()
    table = truth.sample(rows + NEW_ROWS, seed)
    seen, new = table[:rows], table[rows:]
    print(f"1. Sample: {rows:,} synthetic video sessions, each rated from 1 to 5 ({TARGET}).")
    print(indent(seen.head(3).to_string(index=False), "   "), flush=True)

    network = distmb.learn(seen, **where)
    print(f"\n2. Learn, with {summary(network)}.")
    for edge in network.edges.itertuples():
        print(f"   {edge.source:>10} {'->' if edge.directed else '--'} {edge.target}")

    errors = compare(set(network.cpdag.edges), set(truth.dag.edges))
    print(f"\n3. Compare with the {len(truth.edges)} true edges:")
    print("   {missing} missing, {extra} extra, {misdirected} misdirected.".format(**errors))

    print(f"\n4. Markov blanket of {TARGET}: given these, no other column tells more about it.")
    for member in network.blanket(TARGET).table.itertuples():
        print(f"   {member.variable} ({member.role})")

    model = network.fit(seen)
    right, best = ((m.predict(new, TARGET) == new[TARGET]).mean() for m in (model, truth))
    guess = (new[TARGET] == seen[TARGET].mode()[0]).mean()
    print(f"\n5. Predict {TARGET} for {NEW_ROWS:,} new sessions: {right:.1%} right.")
    print(
        f"   The true network gets {best:.1%}, and always giving the commonest rating {guess:.1%}."
    )

    save_all(model, seen, outputs or [], picture={})
    print("\nNext, on your own table: distmb learn DATA.csv -o network.html")
