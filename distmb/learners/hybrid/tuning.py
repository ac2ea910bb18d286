"""Every constant that tunes the default learner, with its reason."""

# Proposing candidates.
LOOSE_ALPHA = 0.05  # The score has the last word, so tests may be lenient:
CHANCE_ASSOCIATES = 10  # about so many a variable pass by chance,
STRICTEST_ALPHA = 2.5e-4  # or more in a very wide table, whose weak edges are no stronger;
TEST_BUDGET, LARGEST_SEPARATOR = 24, 3  # and the search for a separator is shallow.
CROWD = 16  # Untested edges between variables with more neighbours come from a hidden cause.
STRONGEST = 9  # associates are candidates whatever the tests say, since tests miss weak edges.
FIRST_CANDIDATES, FRESH_CANDIDATES = 16, 8  # More would mostly be scored in vain.
MOST_INHERITED = 12  # parents from the tests; more are left by tests that could not run.

# The prior odds of an edge follow the number of edges to expect.
WEAK = 20  # An edge is weak if its log p-value is within this of chance.
EDGES_A_WEAK_ONE = 6  # Each weak edge hints at so many edges that are hard to see,
EDGES_A_SURE_ONE = 0.1, 2  # but within these bounds for each edge that is sure.

# Scoring parent sets. Budgets count small scores, for one variable in one round.
NEEDED_SCORES = 40_000  # is enough for large tables, but a bound on hubs.
EXTRA_SCORES = 2500  # Past so many, only the orders that annealing has visited are served.
PAIR_SCORES = 15  # families of two parents are scored at least, however large their tables are.
RANDOM_OFFERS = 48  # orders near the present one, so that annealing has sets to move to;
FLEXIBLE_OFFERS = 12  # fewer where each costs a pass over the rows.
PATIENCE, DIVE = 2, 10  # idle steps for the present order; the dive finds parents that act jointly.

# The flexible score.
MISFIT = 6.0  # nats that curves, spread or noise must add before a variable is scored flexibly.
FLEXIBLE_ROWS = 10_000  # A pass over more rows shows only misfit,
RARE_CASES = 400  # unless a column's minority has fewer cases among them than this.

# The misfit that even the flexible score leaves, in nats a row.
MISFIT_ROUNDS = 0, 2  # A rough figure keeps the first rounds sparse; then the graph is good enough.
MISFIT_SAMPLE = 64  # families are enough to measure it.
HARMLESS_MISFIT = 0.002  # Smooth curves leave this much, and turn no arc round.
ODD_MISFIT = 0.04  # More comes from an odd column, and says nothing of the others.
MISFIT_ROWS = 1000  # Past so many, it counts only by their root, so that more rows still show more.
MISFIT_PRICE = 2.5  # A false edge can gain about twice what the misfit measures.

# Widening.
ASSOCIATES_TRIED = 200  # Weaker ones are left to the scan for hidden parents.
PROPOSALS = 3  # a variable and round
NEARLY = 6.0  # nats by which a proposal may fall short: with other parents it may still gain.
HIDDEN_PARENT_TESTS = 4_000_000  # a round, shared among the variables; all pairs of 2,000 columns.
SMALL_TABLE = 32  # cells; a larger one makes that scan slow and weak.
LENIENT, RESCORED = -3.0, 8  # the log alpha of that scan, and how many of its finds are scored.
JOINT_COLUMNS, JOINT_ROWS = 96, 1000  # in the search for XOR, which is cubic in the first.

# Searching orders.
RUNS, SWEEPS = 4, 20  # Several short runs, merged, beat a long one.
ROWS_A_DEGREE = 25  # Scores grow with the rows, and so do the barriers between good orders.
ROWS_A_SWEEP = 10_000  # Beside scores on more rows, sweeps cost next to nothing.
REGION = 512  # variables; in smaller regions too many loose arcs cross the border.

# Stopping.
CONVERGED = 0.02  # nats a variable: a round that gains less is idle,
FEW_CHANGES = 0.002  # and so is one that changes the parents of a smaller share of the variables.
IDLE_ROUNDS = 2  # in a row are borne, since each one's rivals bring new sets;
IDLE_VARIABLES = 100  # in a small table, where rounds are cheap, also as many as visit so many.
MOST_IDLE_VARIABLES = 1500  # In a large one, a round that finds so little is evidence enough.
MOST_ROUNDS = 30  # a guard; searches converge in 3 to 15.
SKETCH_ROUNDS, SKETCH_ROWS = 2, 4096  # are enough for the network that fills blanks.

# The vote: runs that cool only this far sample the graphs that are nearly the best.
VOTERS, VOTING_HEAT, VOTING_SWEEPS = 8, (3.6, 1.2), 12

# Directions that rest on shape are put to a hotter vote, and hotter still where there is misfit.
JUDGES, JUDGING_HEAT, HEAT_A_MISFIT = 16, 2.0, 8.0
FIRM = 0.85  # of the judges must agree: 14 of 16.
LINK_ERROR = 0.1  # of an arc's gain: cumulative odds lose up to 0.08 on a Poisson count.

# Weighing.
BLANK_HANDICAP = 3.0  # nats for an arc with no rows seen, and less with more: filling is lenient.

# One target.
TARGET_REGION = 80  # about so many columns surround a target; a smaller table is learned whole.
GROWTHS = 3  # of its region; a fourth seldom changes the blanket.
COMPANIONS = 4  # associates taken along with a variable's neighbours.
