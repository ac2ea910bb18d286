"""Every constant that tunes the default learner, with its reason."""

# Proposing candidates.
LOOSE_ALPHA = 0.05  # The score has the last word, so tests may be lenient:
CHANCE_ASSOCIATES = 10  # about so many a variable pass by chance,
TEST_BUDGET, LARGEST_SEPARATOR = 24, 3  # and the search for a separator is shallow.
CROWD = 16  # Untested edges between variables with more neighbours come from a hidden cause.
STRONGEST = 7  # associates are candidates whatever the tests say, since tests miss weak edges.
FIRST_CANDIDATES, FRESH_CANDIDATES = 14, 8
MOST_INHERITED = 12  # parents from the tests; more are left by tests that could not run.

# The prior. An edge is weak if its log p-value is within this of chance.
WEAK = 20

# Scoring parent sets.
NEEDED_SCORES = (
    40_000  # small ones, a variable and round: enough for large tables, but a bound on hubs.
)
EXTRA_SCORES = 2500  # Past so many, only the orders that annealing has visited are served.
RANDOM_OFFERS = 24  # orders near the present one, so that annealing has sets to move to.
PATIENCE, DIVE = 2, 10  # idle steps for the present order; the dive finds parents that act jointly.
MISFIT = 6.0  # nats that curves, spread or noise must add before a variable is scored flexibly.
FLEXIBLE_ROWS = 2**14  # A pass over more rows shows only misfit,
RARE_CASES = 400  # unless a column's minority has fewer cases among them than this.
FLOOR = 0.0

# Widening.
ASSOCIATES_TRIED = 200
PROPOSALS = 3  # a variable and round
NEARLY = 6.0  # nats by which a proposal may fall short: with other parents it may still gain.
HIDDEN_PARENT_TESTS = 4_000_000  # a round, shared among the variables; all pairs of 2,000 columns.
SMALL_TABLE = 32  # cells; a larger one makes that scan slow and weak.
LENIENT, RESCORED = -3.0, 8  # the log alpha of that scan, and how many of its finds are scored.
JOINT_COLUMNS, JOINT_ROWS = 96, 1000  # in the search for XOR, which is cubic in the first.

# Searching orders.
RUNS, SWEEPS = 4, 20
ROWS_A_DEGREE = 25  # Scores grow with the rows, and so do the barriers between good orders.
ROWS_A_SWEEP = 10_000  # Beside scores on more rows, sweeps cost next to nothing.
REGION = 2048  # variables; in smaller regions too many edges cross the border.
CONVERGED = 0.02  # nats a variable: a round that gains less ends the search.
MOST_ROUNDS = 30  # a guard; searches converge in 3 to 15.
SKETCH_ROUNDS = 2  # for the network that fills blanks.

# The vote: runs that cool only this far sample the graphs that are nearly the best.
VOTERS, VOTING_HEAT, VOTING_SWEEPS = 8, (3.6, 1.2), 12

# One target.
TARGET_REGION = 80  # about so many columns surround a target; a smaller table is learned whole.
GROWTHS = 3
COMPANIONS = 4  # associates taken along with a variable's neighbours.
X1 = 2.0
X2 = 0.85
IDLE_ROUNDS = 2
PAIR_SCORES = 15
W1 = 6
W2 = 2
IDLE_VARS = 150
FM = 1.0
TM = 1.5
OWN = 1.0
MISFIT_SAMPLE = 64
HARMLESS_MISFIT = 0.002
GREATEST_MISFIT = 0.02
