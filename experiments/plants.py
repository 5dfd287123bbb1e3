"""Six engineering plants, each with the controller that it would otherwise get, and a pendulum."""

from math import cos, sin, tau
from typing import Any

import numpy as np

import fastcog
from fastcog import Return, Task
from regulators import Plant, lqr

State = tuple[float, ...]

FURUTA_Q, FURUTA_R = np.array([5.0, 20.0, 0.05, 0.05]), 0.1
VOLTS = np.array([-6.0, -1.5, 0.0, 1.5, 6.0])


def windy_rates(state: State, p: Any, torque: float) -> State:
    angle, rate = state
    return rate, p.gravity / p.length * np.sin(angle) + torque / (p.mass * p.length**2)


def windy_pendulum(p: Any, state: State, action: int, rng: Any) -> tuple:
    """Held upright in gusts, by a motor that can only push left or right."""
    torque = (p.torque if action == 1 else -p.torque) + fastcog.uniform(rng, -p.wind, p.wind)
    angle, rate = fastcog.rk4(windy_rates, state, p.dt, p, torque)
    return (angle, rate), -1 if abs(angle) > 0.6 else 0, abs(angle) > 0.6


WINDY_PENDULUM = Task(
    name="pendulum",
    step=windy_pendulum,
    extents={"angle": 0.6, "rate": 2.0},
    actions=["left", "right"],
    params={"gravity": 9.8, "length": 2.0, "mass": 1.0, "torque": 16.0, "wind": 1.0, "dt": 0.04},
    success=fastcog.Survive(10_000, share=0.9),
)


def furuta_rates(x: np.ndarray, p: Any, volts: float) -> np.ndarray:
    _, alpha, w_arm, w_pend = x
    s, c = np.sin(alpha), np.cos(alpha)
    j_r, j_p = p.m_r * p.l_r**2 / 12 + p.m_p * p.l_r**2, p.m_p * p.l_p**2 / 3
    h = p.m_p * p.l_p * p.l_r / 2
    mass = np.array([[j_r + j_p * s * s, -h * c], [-h * c, j_p]])
    torque = p.k_m * (volts - p.k_m * w_arm) / p.r_m
    on_arm = torque - p.d_r * w_arm - 2 * j_p * s * c * w_arm * w_pend - h * s * w_pend**2
    on_pendulum = -p.d_p * w_pend + j_p * s * c * w_arm**2 + p.m_p * 9.81 * p.l_p / 2 * s
    return np.concatenate([x[2:], np.linalg.solve(mass, np.array([on_arm, on_pendulum]))])


def furuta(p: Any, state: State, inputs: State, rng: Any) -> tuple:
    """A rotary pendulum the size of a Quanser QUBE, balanced at 200 Hz for 2 s."""
    volts = inputs[0]
    x = fastcog.rk4(furuta_rates, np.array(state), p.dt, p, volts)
    fallen = abs(x[1]) > 0.6 or abs(x[0]) > 2.0
    return x, -p.dt * (FURUTA_Q @ x**2 + FURUTA_R * volts**2) - 100 * fallen, fallen


FURUTA = Task(
    name="furuta",
    step=furuta,
    extents={"arm": 1.5, "alpha": 0.4, "w_arm": 10, "w_pend": 8},
    units={"arm": "rad", "alpha": "rad", "w_arm": "rad/s", "w_pend": "rad/s", "volts": "V"},
    inputs={"volts": 6},
    params={"r_m": 8.4, "k_m": 0.042, "m_r": 0.095, "l_r": 0.085, "m_p": 0.024, "l_p": 0.129}
    | {"d_r": 5e-4, "d_p": 5e-5, "dt": 0.005},
    test_start=[(-0.5, 0.5), (-0.2, 0.2), (-1, 1), (-1, 1)],
    success=Return(steps=400),
)
furuta_lqr = lqr(FURUTA, np.zeros(4), np.zeros(1), FURUTA_Q, [FURUTA_R])


def furuta_rounded(state: State) -> State:
    return (VOLTS[np.argmin(np.abs(VOLTS - furuta_lqr(state)[0]))],)


QUADROTOR_Q, HOVER = np.array([10.0, 10.0, 2.0, 1.0, 1.0, 0.05]), 0.486 * 9.81 / 2


def quadrotor_rates(x: State, p: Any, left: float, right: float) -> State:
    _, _, pitch, vx, vz, spin = x
    lift, twist = (2 * HOVER + left + right) / p.mass, p.arm * (left - right) / p.inertia
    return vx, vz, spin, -lift * sin(pitch), lift * cos(pitch) - p.g, twist


def quadrotor(p: Any, state: State, inputs: State, rng: Any) -> tuple:
    """A planar quadrotor, flown to the origin at 50 Hz for 5 s. An input is thrust beyond hover."""
    left, right = inputs
    x = np.array(fastcog.rk4(quadrotor_rates, state, p.dt, p, left, right))
    lost = abs(x[2]) > 1.5 or max(abs(x[0]), abs(x[1])) > 4
    return x, -p.dt * (QUADROTOR_Q @ x**2 + (left**2 + right**2)) - 1000 * lost, lost


QUADROTOR = Task(
    name="quadrotor",
    step=quadrotor,
    extents={"x": 1.5, "z": 1.5, "pitch": 0.7, "vx": 2, "vz": 2, "spin": 5},
    units={"x": "m", "z": "m", "pitch": "rad", "vx": "m/s", "vz": "m/s", "spin": "rad/s"}
    | {"left": "N", "right": "N"},
    inputs={"left": 1, "right": 1},
    params={"mass": 0.486, "arm": 0.25, "inertia": 0.00383, "g": 9.81, "dt": 0.02},
    test_start=[(-1, 1), (-1, 1), (-0.3, 0.3), (-0.5, 0.5), (-0.5, 0.5), (-0.5, 0.5)],
    success=Return(steps=250),
)
quadrotor_lqr = lqr(QUADROTOR, np.zeros(6), np.zeros(2), QUADROTOR_Q, np.ones(2))


def quadrotor_rounded(state: State) -> np.ndarray:
    return np.rint(quadrotor_lqr(state))


def buck_rates(x: State, p: Any, on: int, load: float) -> State:
    i, v = x
    return (on * p.v_in - p.r_L * i - v) / p.L, (i - v / load) / p.C


def buck(p: Any, state: State, on: int, rng: Any) -> tuple:
    """A buck converter, switched every 2 µs for 1 ms. Error, switching and overcurrent cost."""
    i, v, v_ref, load, was_on = state
    i, v = fastcog.rk4(buck_rates, (i, v), p.dt, p, on, load)
    cost = (v - v_ref) ** 2 + p.switch_cost * abs(on - was_on) + 10 * max(abs(i) - p.i_max, 0) ** 2
    return (i, v, v_ref, load, on), -cost, False


def observe_buck(state: State) -> State:
    i, v, v_ref, load, was_on = state
    return v - v_ref, i - v / load, i, was_on


def start_buck(p: Any, rng: Any) -> State:
    """Just after a step in the set-point, and one in the load."""
    v_ref, load = fastcog.uniform(rng, 3, 6), fastcog.uniform(rng, 2, 10)
    v = v_ref + fastcog.uniform(rng, -1.5, 1.5)
    return v / load + fastcog.uniform(rng, -1, 1), v, v_ref, load, 0.0


def sliding_mode(state: State) -> int:
    """With hysteresis and a current limit."""
    error, i_cap, i, was_on = observe_buck(state)
    if abs(i) > 5.7:
        return int(i < 0)
    return int(error + 0.2 * i_cap < (0.1 if was_on else -0.1))


BUCK = Task(
    name="buck",
    step=buck,
    observe=observe_buck,
    state_names=["i", "v", "v_ref", "load", "was_on"],
    extents={"error": 2, "i_cap": 4, "i_L": (-4, 7), "was_on": (0, 1)},
    units={"error": "V", "i_cap": "A", "i_L": "A"},
    actions=["off", "on"],
    params={"L": 47e-6, "C": 100e-6, "r_L": 0.05, "v_in": 12.0, "dt": 2e-6}
    | {"switch_cost": 0.02, "i_max": 6.0},
    train_start=start_buck,
    success=Return(steps=500),
)


def outdoor(mean: float, hour: float) -> float:
    return mean + 4 * sin(tau * (hour - 9) / 24)


def heatpump(p: Any, state: State, request: int, rng: Any) -> tuple:
    """A house for a day, in steps of 2 minutes. The compressor keeps each state for 10 minutes."""
    air, wall, mean, hour, was_on, held = state
    on = request if held >= p.dwell else was_on
    held = min(held + 1, p.dwell) if on == was_on else 1
    out, to_wall = outdoor(mean, hour), p.k_wall * (air - wall)
    air += p.dt * (on * p.heat - to_wall - p.k_out * (air - out)) / p.c_air
    wall += p.dt * to_wall / p.c_wall
    cost = p.dt * (p.comfort * (air - 21) ** 2 + p.price * on * p.heat / (3.2 + 0.08 * out))
    cost += p.start_cost * (on > was_on)
    return (air, wall, mean, (hour + p.dt) % 24, on, held), -cost, False


def observe_heatpump(state: State) -> State:
    air, _, mean, hour, on, _ = state
    return air, outdoor(mean, hour), on


def thermostat(state: State) -> int:
    air, _, on = observe_heatpump(state)
    return int(air < (21.4 if on else 20.55))


HEATPUMP = Task(
    name="heatpump",
    step=heatpump,
    observe=observe_heatpump,
    state_names=["air", "wall", "mean", "hour", "on", "held"],
    extents={"air": (18, 24), "outdoor": (-9, 14), "on": (0, 1)},
    units={"air": "C", "outdoor": "C"},
    actions=["off", "on"],
    params={"c_air": 1.0, "c_wall": 10.0, "k_wall": 1.0, "k_out": 0.15}  # in kWh/K and kW/K
    | {"heat": 6.0, "dt": 2 / 60, "dwell": 5, "price": 0.3, "start_cost": 0.1, "comfort": 1.0},
    train_start=[(19, 23), (20, 22), (-5, 10), (0, 24), 0, 5],
    success=Return(steps=720),
)


def satellite(p: Any, state: State, action: int, rng: Any) -> tuple:
    """One axis with on/off thrusters, at 2 Hz for 5 minutes. Pointing error and firing cost."""
    angle, rate = state
    fire = action - 1
    push = p.thrust * fire + p.disturbance
    angle += rate * p.dt + push * p.dt**2 / 2
    cost = p.dt * (max(abs(angle) - p.tolerance, 0) + p.fuel_cost * abs(fire))
    return (angle, rate + push * p.dt), -cost, False


def deadband(state: State) -> int:
    """In the phase plane, with a rate limit."""
    surface = min(max(state[0], -3.0), 3.0) + 9.0 * state[1]
    return 0 if surface > 0.6 else 2 if surface < -0.6 else 1


SATELLITE = Task(
    name="satellite",
    step=satellite,
    extents={"angle": 10, "rate": 1},
    units={"angle": "deg", "rate": "deg/s"},
    actions=["minus", "coast", "plus"],
    params={"thrust": 0.1, "disturbance": 0.002, "dt": 0.5, "tolerance": 0.5, "fuel_cost": 5.0},
    test_start=[(-8, 8), (-0.3, 0.3)],
    success=Return(steps=600),
)


def synthetic_prices() -> np.ndarray:
    """In EUR/kWh, for each hour of a year: seasons, two peaks a day, a solar dip, and drift."""
    hour, noise = np.arange(8760), np.random.default_rng(0).normal(size=8760)
    sizes = {8: 50, 13: -40, 19: 90}
    peaks = sum(size * np.exp(-((hour % 24 - at) ** 2) / 6) for at, size in sizes.items())
    drift = np.convolve(noise, 0.9 ** np.arange(60), "same")
    return (90 + 25 * np.cos(2 * np.pi * hour / 8760) + peaks + 10 * drift).round(2) / 1000


PRICE = synthetic_prices()
PREMIUM = PRICE - [PRICE[max(t - 23, 0) : t + 1].mean() for t in range(len(PRICE))]


def battery(p: Any, state: State, action: int, rng: Any) -> tuple:
    """It trades for a week, from empty at a midnight. The return is its profit."""
    energy, t = state
    change = min(max((1 - action) * p.power, -energy), p.capacity - energy)
    bought = change / p.efficiency if change > 0 else change * p.efficiency
    profit = -bought * PRICE[int(t)] - p.wear * abs(change)
    return (energy + change, (t + 1) % len(PRICE)), profit, False


def observe_battery(state: State) -> State:
    energy, t = state
    return energy, t % 24, PREMIUM[int(t)]


def timer(state: State) -> int:
    """Two cycles a day."""
    hour = state[1] % 24
    if 2 <= hour <= 4 or 11 <= hour <= 14:
        return 0
    return 2 if 7 <= hour <= 9 or 18 <= hour <= 21 else 1


BATTERY = Task(
    name="battery",
    step=battery,
    observe=observe_battery,
    state_names=["energy", "t"],
    extents={"energy": (0, 10), "hour": (0, 24), "premium": 0.12},
    periods={"hour": 24},
    units={"energy": "kWh", "hour": "h", "premium": "EUR/kWh"},
    actions=["charge", "idle", "discharge"],
    params={"capacity": 10.0, "power": 2.5, "efficiency": 0.95, "wear": 0.01},
    train_start=lambda p, rng: (0.0, 24.0 * fastcog.integers(rng, 0, 358)),
    success=Return(steps=168),
)

PLANTS = {
    "furuta": Plant(FURUTA, furuta_lqr),
    "quadrotor": Plant(QUADROTOR, quadrotor_lqr),
    "furuta-table": Plant(
        FURUTA.with_controls(tuple((x,) for x in VOLTS.tolist())), furuta_rounded, "rounded LQR"
    ),
    "quadrotor-table": Plant(
        QUADROTOR.with_controls(QUADROTOR.default_controls), quadrotor_rounded, "rounded LQR"
    ),
    "buck": Plant(BUCK, sliding_mode, "sliding mode"),
    "heatpump": Plant(HEATPUMP, thermostat, "thermostat"),
    "satellite": Plant(SATELLITE, deadband, "deadband"),
    "battery": Plant(BATTERY, timer, "timer"),
}
