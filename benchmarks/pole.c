/* The frozen pole trial in plain C: libm, and a linear scan for the nearest prototype.
   Build with -O3 -march=native. */
#include <math.h>

/* Runs one trial from `state`, leaves the last state there, and returns the steps taken. */
long pole_trial(const double *restrict prototypes, const long *restrict action, long count,
                const double *restrict scale, double *restrict state, long cap)
{
    const double g = 9.8, mass = 1.1, pole_mass = 0.1, length = 0.5, dt = 0.02;
    const double angle_limit = 12 * M_PI / 180;
    double weight[4], s[4];
    for (int d = 0; d < 4; d++) {
        weight[d] = 1 / scale[d];
        s[d] = state[d];
    }
    long steps = 0;
    while (steps < cap) {
        long nearest = 0;
        double shortest = INFINITY;
        for (long i = 0; i < count; i++) {
            double distance = 0;
            for (int d = 0; d < 4; d++) {
                double gap = (s[d] - prototypes[4 * i + d]) * weight[d];
                distance += gap * gap;
            }
            if (distance < shortest) {
                shortest = distance;
                nearest = i;
            }
        }
        double force = action[nearest] ? 10 : -10, sine = sin(s[2]), cosine = cos(s[2]);
        double push = force + pole_mass * length * s[3] * s[3] * sine;
        double angular = (mass * g * sine - cosine * push) /
                         (4.0 / 3 * mass * length - pole_mass * length * cosine * cosine);
        double linear = (push - pole_mass * length * angular * cosine) / mass;
        s[0] += dt * s[1];
        s[1] += dt * linear;
        s[2] += dt * s[3];
        s[3] += dt * angular;
        steps++;
        if (fabs(s[0]) >= 2.4 || fabs(s[2]) >= angle_limit)
            break;
    }
    for (int d = 0; d < 4; d++)
        state[d] = s[d];
    return steps;
}
