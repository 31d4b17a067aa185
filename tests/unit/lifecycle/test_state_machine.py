"""Edits, kills of the operator and failures of machines, in any order. `World` holds most of the assertions."""

from itertools import islice

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from controller.api.problems import InvalidInputError
from tests.support.examples import example, patched, pool
from tests.support.world import World

SIZES = st.sampled_from(["Standard_D2s_v5", "Standard_D4s_v5"])
COUNTS = st.sampled_from([1, 3, 5])
PICK = st.integers(0, 20)


class Lifecycle(RuleBasedStateMachine):
    @initialize(count=COUNTS, autoscaled=st.booleans(), rounds=st.integers(0, 25))
    def apply(self, count, autoscaled, rounds):
        self.pool = pool(autoscaling={"minCount": 0, "maxCount": 9}) if autoscaled else pool()
        self.world = World(
            example(controlPlane={"count": count}, nodePools=[self.pool], kubernetes={"version": "1.33.0"})
        )
        self.run_for(rounds)

    def edit(self, **changes):
        before = self.world.manifest
        self.world.manifest = patched(before, {"spec": changes})
        try:
            next(self.world.effects(), None)
        except InvalidInputError:
            self.world.manifest = before

    def box(self, pick):
        return self.world.boxes[pick % len(self.world.boxes)]

    @rule(count=COUNTS, size=SIZES)
    def edit_control_plane(self, count, size):
        self.edit(controlPlane={"count": count, "vmSize": size})

    @rule(count=st.integers(0, 4), size=SIZES, surge=st.integers(0, 2), unavailable=st.integers(0, 1))
    def edit_pool(self, count, size, surge, unavailable):
        rollout = {"maxSurge": surge, "maxUnavailable": unavailable}
        self.edit(nodePools=[self.pool | {"count": count, "vmSize": size, "rollout": rollout}])

    @precondition(lambda self: self.world.initialised)
    @rule(minor=st.integers(33, 35))
    def edit_version(self, minor):
        self.edit(kubernetes={"version": f"1.{minor}.0"})

    @precondition(lambda self: self.world.boxes)
    @rule(pick=PICK)
    def ask_to_replace(self, pick):
        self.world.replace = self.box(pick).name

    @rule(killed_after=st.integers(0, 8))
    def a_pass_that_is_killed(self, killed_after):
        for effect in islice(list(self.world.effects()), killed_after):
            effect()

    @rule(rounds=st.integers(1, 8))
    def run_for(self, rounds):
        for _ in range(rounds):
            for effect in list(self.world.effects()):
                effect()
            for box in self.world.boxes:
                self.world.progress(box)
            self.world.now += 1

    @precondition(lambda self: self.world.boxes)
    @rule(pick=PICK, succeeds=st.booleans())
    def one_machine_moves_on(self, pick, succeeds):
        self.world.progress(self.box(pick), succeeds)

    @precondition(lambda self: self.world.boxes and self.world.initialised)
    @rule(pick=PICK, vanishes=st.booleans())
    def a_machine_fails(self, pick, vanishes):
        """Short of taking quorum, or of so many workers that repair is rightly held."""
        world, box = self.world, self.box(pick)
        already_down = [each for each in world.instances.values() if not each.running]
        if world.has_quorum(without=[box.name]) and not (box in world.instances.values() and already_down):
            (world.vanish if vanishes else world.stop)(box)

    @rule(seconds=st.sampled_from([10, 700, 1300]))
    def time_passes(self, seconds):
        self.world.now += seconds

    @invariant()
    def quorum_is_kept(self):
        assert self.world.has_quorum() or not self.world.initialised

    def teardown(self):
        world = self.world
        for _ in range(150):
            self.run_for(1)
            self.quorum_is_kept()
            world.now += 100
            if not world.decision.actions and all(report.settled for report in world.decision.reports):
                break
        assert [report for report in world.decision.reports if not report.settled] == []
        spec = world.cluster.spec
        assert len(world.vms) == spec.control_plane.count
        assert world.etcd == set(world.vms)
        assert not [vm.name for vm in world.vms.values() if vm.command]
        assert set(world.nodes) == {box.name for box in world.boxes}
        assert {vm.template for vm in world.vms.values()} == {world.decision.addon_config.hash}
        assert {box.template for box in world.instances.values()} <= {world.scale_set.template.config.hash}
        assert spec.node_pools[0].autoscaling or len(world.instances) == spec.node_pools[0].count
        assert not [node for node in world.nodes.values() if node.retiring_since or not node.up]


def test_any_mix_of_edits_kills_and_failures_is_safe_and_converges(full):
    run_state_machine_as_test(
        Lifecycle, settings=settings(max_examples=1000 if full else 60, stateful_step_count=30, phases=[Phase.generate])
    )
