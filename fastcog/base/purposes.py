"""What each of a seed's random streams is for. Changing a number changes every result."""

LEARNING, TRIAL, CHECK, ECONOMY, NUDGE, ESTIMATE, TESTER, INSPECT, SWEEP, PROOF = range(10)
