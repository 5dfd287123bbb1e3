"""The functions of an exported C file, in which NUMBER stands for the precision's type.

Double repeats the arithmetic of the policy's own kernels, rounding for rounding. Float and fixed
point are repeated by the kernels' `frozen/exported.py`, so a change here needs one there.
"""

NEAREST = """\
/* Without its last 14 bits, so that distances which differ only by rounding tie. */
static double coarse(double distance)
{
    int exponent = 0;
    (void)frexp(distance, &exponent);
    if (exponent < -1021)
        exponent = -1021;
    return ldexp(floor(ldexp(distance, 39 - exponent)), exponent - 39);
}

/* The action of the nearest prototype. The first wins a tie. A weight is 1 / scale. */
static int choose(const double *x)
{
    double least = INFINITY;
    int nearest = 0;
    for (int i = 0; i < (int)(sizeof action / sizeof action[0]); i++) {
        double distance = 0.0;
        for (int d = 0; d < DIMENSIONS; d++) {
            double gap = x[d] - prototype[i][d];
%s            gap *= weight[d];
            distance = fma(gap, gap, distance);
        }
        if (distance < least) {
            least = coarse(distance);
            nearest = i;
        }
    }
    return action[nearest];
}"""
RINT = """\
#ifdef __AVR__
#define rint round /* its library has no rint */
#endif

"""
AROUND = """\
            gap = fma(rint(gap * frequency[d]), -period[d], gap); /* the short way round */
"""

LOOKUPS = {
    "constant": """\
static int choose(const NUMBER *x)
{
    (void)x; /* there is one region */
    return %s;
}""",
    "prototypes": NEAREST % "",
    "periodic": RINT + NEAREST % AROUND,
    "hyperplane": """\
static int choose(const double *x)
{
    double height = offset;
    for (int d = 0; d < DIMENSIONS; d++)
        height = fma(weight[d], x[d], height);
    return action[height > 0.0];
}""",
    "boxes": """\
/* An edge belongs to the bin above it. The last variable's bin changes fastest. */
static int choose(const NUMBER *x)
{
    long box = 0;
    for (int d = 0; d < DIMENSIONS; d++) {
        long low = first_edge[d], high = first_edge[d + 1];
        box *= high - low + 1;
        while (low < high) {
            long middle = (low + high) / 2;
            if (x[d] >= edge[middle])
                low = middle + 1;
            else
                high = middle;
        }
        box += low - first_edge[d];
    }
    return action[box];
}""",
    "tree": """\
/* Below a cut lies the next node, and at or above it the linked one. A leaf links to its cell. */
static int choose(const NUMBER *x)
{
    long node = 0;
    while (coordinate[node] >= 0)
        node = x[coordinate[node]] >= cut[node] ? link_to[node] : node + 1;
    return action[link_to[node]];
}""",
}

INEQUALITY = """\
static int choose(const NUMBER *x)
{
    NUMBER sum = {sum};
    return sum > {threshold} ? {above} : {below};
}"""

PLANES = """\
/* Each prototype has a plane, and the nearest has the highest score. The first wins a tie. */
static int choose(const NUMBER *x)
{
    NUMBER top = 0;
    int best = 0;
    for (int i = 0; i < (int)(sizeof action / sizeof action[0]); i++) {
        NUMBER score = dot(plane[i], x);
{circles}        if (i == 0 || score > top) {
            top = score{tie};
            best = i;
        }
    }
    return action[best];
}"""
CIRCLES = """\
        for (int c = 0; c < (int)(sizeof circle / sizeof circle[0]); c++)
            score -= around(x, i, c);
"""

DOT = """\
/* A row is an offset, and then a slope for each variable. */
static NUMBER dot(const NUMBER *row, const NUMBER *x)
{
    NUMBER sum = {first};
    for (int d = 1; d < DIMENSIONS; d++)
        sum += {next};
    return sum + row[0];
}"""

PRODUCT = """\
typedef char a_right_shift_keeps_the_sign[(-1 >> 1) == -1 ? 1 : -1];

/* a * b / 2^32, less up to 3. Halves of 16 bits cannot overflow when they are multiplied. */
static int32_t product(int32_t a, int32_t b)
{
    int32_t high_a = a >> 16, high_b = b >> 16;
    return high_a * high_b + (high_a * (b & 0xffff) >> 16) + ((a & 0xffff) * high_b >> 16);
}"""

AROUND_IN = {
    "float": """\
/* What prototype i loses on circle c, for the square of the short way round, in turns. */
static float around(const float *x, int i, int c)
{
    float gap = x[circle[c]] * frequency[c] - phase[i][c];
    float large = gap + 12582912.0f; /* a float so large has no fraction */
    gap -= large - 12582912.0f;
    return gap * gap * curve[c];
}""",
    "fixed": """\
/* What prototype i loses on circle c, for the square of the short way round. A turn is 2^32. */
static int32_t around(const int32_t *x, int i, int c)
{
    uint32_t turn = ((uint32_t)product(x[circle[c]], frequency[c]) << shift[c]) - phase[i][c];
    int32_t gap = (int32_t)(turn >> 31 ? ~turn : turn);
    return product(product(gap, gap), curve[c]);
}""",
}

UNFUSED = """\
/* A fused multiply and add would round differently from what was scored. */
#if defined __clang__ || !defined __GNUC__
#pragma STDC FP_CONTRACT OFF
#elif defined __FP_FAST_FMAF
#pragma GCC optimize "fp-contract=off"
#endif"""

ACT = """\
int fastcog_act(const NUMBER *x)
{
%s    return choose(x);
}"""
FINITE = """\
    for (int d = 0; d < DIMENSIONS; d++)
        if (!isfinite(x[d]))
            return -1;
"""
FINITE_FLOATS = """\
    if (!(%s >= 0.0f))
        return -1; /* that is 0 if all are finite, and otherwise NaN */
"""

CONTROL = """\
int fastcog_control(const NUMBER *observation, NUMBER *control)
{
    int chosen = fastcog_act(observation);
    for (int k = 0; chosen >= 0 && k < CONTROLS; k++)
        control[k] = controls[chosen][k];
    return chosen;
}"""
EXACT_LAW = """\
/* A law has a row for each input: its offset, and then its gains. */
int fastcog_control(const double *observation, double *control)
{
    int chosen = fastcog_act(observation);
    for (int k = 0; chosen >= 0 && k < CONTROLS; k++) {
        double input = law[chosen][k][0];
        for (int d = 0; d < DIMENSIONS; d++) {
            /* Being volatile, the product is rounded before it is added, as in fastcog. */
            volatile double term = law[chosen][k][1 + d] * observation[d];
            input += term;
        }
        input = input > lowest[k] ? input : lowest[k];
        control[k] = input < highest[k] ? input : highest[k];
    }
    return chosen;
}"""
CLIPPED = """\
static NUMBER clipped(NUMBER input, NUMBER low, NUMBER high)
{
    input = input > low ? input : low;
    return input < high ? input : high;
}"""
LAWS = """\
/* A law has a row for each input. */
int fastcog_control(const NUMBER *observation, NUMBER *control)
{
    int chosen = fastcog_act(observation);
    for (int k = 0; chosen >= 0 && k < CONTROLS; k++)
        control[k] = clipped(dot(law[chosen][k], observation), lowest[k], highest[k]);
    return chosen;
}"""
ONE_LAW = """\
int fastcog_control(const NUMBER *x, NUMBER *control)
{
%s
    return %d;
}"""
# Testing the sums in place of each variable, and only once, makes the code a quarter smaller.
ONE_FLOAT_LAW = """\
#ifdef __GNUC__
__attribute__((noinline))
#endif
%s

int fastcog_act(const float *observation)
{
    float unused[CONTROLS];
    return fastcog_control(observation, unused);
}"""

SELF_TEST = """\
int fastcog_self_test(void)
{
    int failures = 0;
    for (int t = 0; t < (int)(sizeof test_action / sizeof test_action[0]); t++) {
        failures += fastcog_act(test_observation[t]) != test_action[t];
%s    }
    return failures;
}"""
TEST_CONTROL = """\
        NUMBER control[CONTROLS] = {0};
        (void)fastcog_control(test_observation[t], control);
        for (int k = 0; k < CONTROLS; k++)
            failures += control[k] != test_control[t][k];
"""

TO_FIXED = """\
#ifndef FASTCOG_TO_FIXED
#define FASTCOG_TO_FIXED
/* round(value * 2^bits). It saturates, and takes NaN for the lowest number. */
static inline int32_t fastcog_to_fixed(double value, int bits)
{
    for (; bits > 0; bits--)
        value *= 2;
    for (; bits < 0; bits++)
        value /= 2;
    if (value > -2147483647.0 && value < 2147483647.0)
        return (int32_t)(value + (value < 0 ? -0.5 : 0.5));
    return value > 0 ? 2147483647 : -2147483647;
}
#endif"""
