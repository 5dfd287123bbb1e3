/* The most that the processor allows for the pole under a policy of two prototypes.
   Whole vectors of poles advance in local variables. A fall is noticed, but ends no trial. Nothing
   is counted, angles are taken to be small, near-ties are not settled, and parameters are constants.
   Build with -O3 -march=native, under which multiplies and adds are fused. */

#ifdef __AVX512F__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { VECTORS = 4 }; /* in flight, to hide the latency of each */

typedef double Doubles __attribute__((vector_size(8 * LANES)));
typedef long Masks __attribute__((vector_size(8 * LANES)));

/* The Taylor series of sin(x) / x if `odd`, or else of cos(x), as far as fastcog takes them. */
static inline Doubles series(Doubles square, int odd)
{
    double term[9] = {1};
    for (int k = 1; k <= 8; k++)
        term[k] = -term[k - 1] / ((2 * k - 1 + odd) * (2 * k + odd));
    Doubles sum = square * term[8 - odd] + term[7 - odd];
    for (int k = 6 - odd; k >= 0; k--)
        sum = sum * square + term[k];
    return sum;
}

/* Takes `count` states, a multiple of 32, each `steps` further. The push is to the right where
   plane[0..3] · state + plane[4] is positive. Gives whether any pole fell. */
long advance(const double *restrict plane, double *restrict states, long count, long steps)
{
    const double g = 9.8, mass = 1.1, moment = 0.05, length = 0.5, dt = 0.02;
    const double widest = 12 * 3.141592653589793 / 180;
    const Masks left = (Masks)((Doubles){0} - 10), sign = (Masks)(-(Doubles){0});
    Masks fallen = {0};
    for (double *first = states; first < states + 4 * count; first += 4 * LANES * VECTORS) {
        Doubles s[VECTORS][4];
        for (int i = 0; i < 4 * LANES * VECTORS; i++)
            s[i / 4 / LANES][i % 4][i / 4 % LANES] = first[i];
        for (long step = 0; step < steps; step++)
            for (int v = 0; v < VECTORS; v++) {
                Doubles x = s[v][0], speed = s[v][1], angle = s[v][2], spin = s[v][3];
                Doubles side = plane[4] + plane[0] * x + plane[2] * angle + plane[1] * speed + plane[3] * spin;
                Doubles sine = angle * series(angle * angle, 1), cosine = series(angle * angle, 0);
                Doubles push = (Doubles)(left ^ (~(Masks)side & sign)) + moment * sine * (spin * spin);
                Doubles turn = (mass * g * sine - cosine * push) *
                               (dt / (4.0 / 3 * mass * length - moment * cosine * cosine));
                s[v][0] = x + dt * speed;
                s[v][1] = speed + dt / mass * push - moment / mass * cosine * turn;
                s[v][2] = angle + dt * spin;
                s[v][3] = spin + turn;
                fallen |= ((Doubles)((Masks)x & ~sign) >= 2.4) | (angle * angle >= widest * widest);
            }
        for (int i = 0; i < 4 * LANES * VECTORS; i++)
            first[i] = s[i / 4 / LANES][i % 4][i / 4 % LANES];
    }
    long fell = 0;
    for (int lane = 0; lane < LANES; lane++)
        fell |= fallen[lane];
    return fell;
}
