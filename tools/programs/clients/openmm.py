"""OpenMM: molecular dynamics of a box of rigid water, with PME, against its Reference platform."""

from typing import Any

import numpy as np
import openmm

from programs.work import Array, Job, Results, Run, noise, repeated

SPACING = 0.31
BOND, SPAN = 0.09572, 0.15139
# The charge, mass, sigma and epsilon of TIP3P's atoms.
ATOMS = [(-0.834, 15.999, 0.315, 0.636), (0.417, 1.008, 1, 0), (0.417, 1.008, 1, 0)]
TOLERANCES = {"forces": 2e-3}


def positions(side: int) -> Array:
    """Molecules near the points of a lattice, each turned at random."""
    height = (BOND**2 - SPAN**2 / 4) ** 0.5
    molecule = np.array([[0, 0, 0], [SPAN / 2, height, 0], [-SPAN / 2, height, 0]])
    turns = np.linalg.qr(noise(side**3, 3, 3).astype(float) - 0.5)[0]
    places = np.indices([side] * 3).reshape(3, -1).T + 0.1 * noise(side**3, 3, seed=1)
    return np.reshape(SPACING * places[:, None] + molecule @ turns, (-1, 3))


def water(job: Job, platform: str) -> tuple[Any, Array]:
    side = job.size(9, 20)
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*(np.eye(3) * side * SPACING))
    force.setNonbondedMethod(force.PME)
    force.setCutoffDistance(0.9)
    # A platform may round a grid of its own choice to another size.
    force.setPMEParameters(2.92, *[job.size(25, 56)] * 3)
    for oxygen in range(0, 3 * side**3, 3):
        for charge, mass, sigma, epsilon in ATOMS:
            system.addParticle(mass)
            force.addParticle(charge, sigma, epsilon)
        for first, second, distance in [(0, 1, BOND), (0, 2, BOND), (1, 2, SPAN)]:
            system.addConstraint(oxygen + first, oxygen + second, distance)
            force.addException(oxygen + first, oxygen + second, 0, 1, 0)
    system.addForce(force)
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
    integrator.setRandomNumberSeed(1)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    return context, positions(side)


def forces(context: Any, start: Array) -> Results:
    context.setPositions(start)
    context.setVelocities(0 * start)
    found = context.getState(getForces=True).getForces(asNumpy=True)
    return {"forces": found.value_in_unit(found.unit)}


def expected(job: Job) -> Results:
    return forces(*water(job, "Reference"))


def start(job: Job) -> Run:
    context, places = water(job, "OpenCL")

    def one_round() -> Results:
        results = forces(context, places)
        context.getIntegrator().step(job.size(5, 200))
        if not np.isfinite(context.getState(getEnergy=True).getKineticEnergy()._value):
            raise ValueError("wrong result: the kinetic energy is not finite")
        return results

    return repeated(one_round)
