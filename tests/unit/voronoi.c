// Diagrams of seeded random balls against plain brute force, and against exact geometry.
#include "gpu/render.h"
#include "server/molecule/results.h"
#include "tests/unit/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATOMS = 1500, BUDGET = 1 << 28 };

typedef struct bench {
    vw_device *device;
    vw_queue *queue;
    int lanes; // of the CPU
} bench;

// Each width of the CPU, and CUDA where there is a device.
static bench benches[4];
static int bench_count;

static vw_atom atoms[MOST_ATOMS];
static vw_residue residues[MOST_ATOMS];
static vw_chain chains[2];

static vw_queue *use(int index) {
    vw_limit_packets(benches[index].lanes);
    return benches[index].queue;
}

static double uniform(uint64_t *seed) {
    return next_random(seed) / 4294967296.0;
}

// Three atoms to a residue, and residues in two chains by turns.
static vw_molecule molecule_of(uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        atoms[i].residue = i / 3;
        residues[i / 3].chain = i / 3 % 2;
    }
    return (vw_molecule){"balls", 1, count, (count + 2) / 3, 2, atoms, residues, chains};
}

// Some seeds give twins, balls inside others, or a lattice full of exact ties.
static vw_molecule scatter(uint64_t *seed, uint32_t count, vw_lattice_options *options) {
    double side = 3 + cbrt(count) * (1 + 3 * uniform(seed));
    bool regular = next_random(seed) % 4 == 0, varied = next_random(seed) % 2;
    for (uint32_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            double at = uniform(seed) * side * (axis == 0 ? 3 : 1);
            atoms[i].center[axis] = regular ? 2 * floor(at / 2) : at - 500;
        }
        atoms[i].radius = regular ? 1.5 : varied ? 4 * uniform(seed) : 1.2 + 0.6 * uniform(seed);
        if (i && next_random(seed) % 16 == 0)
            atoms[i] = atoms[next_random(seed) % i];
    }
    *options = (vw_lattice_options){.probe = regular ? 0.5 : 3 * uniform(seed),
                                    .whole_box = next_random(seed) % 2,
                                    .voxel = regular ? 0.5 : 0};
    for (int axis = 0; axis < 3; axis++)
        options->counts[axis] = 2 + (int)(next_random(seed) % (axis == 0 ? 200 : 36));
    return molecule_of(count);
}

// The definition, a voxel at a time.
static uint32_t plain_label(const vw_packing *packing, size_t index, float *distance) {
    const size_t across = (size_t)packing->dims[0], down = (size_t)packing->dims[1];
    const size_t voxel[3] = {index % across, index / across % down, index / across / down};
    float least = INFINITY, second = INFINITY, at[3], squared = 0;
    uint32_t nearest = 0;
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = ((float)voxel[axis] + 0.5F) * packing->voxel[axis];
        squared += packing->voxel[axis] * packing->voxel[axis];
    }
    for (uint32_t i = 0; i < packing->count; i++) {
        const vw_ball *ball = &packing->balls[i];
        float x = at[0] - ball->center[0], y = at[1] - ball->center[1], z = at[2] - ball->center[2];
        float found = sqrtf(x * x + y * y + 1e-20F + z * z) - ball->radius;
        second = found < least ? least : VW_MIN(second, found);
        nearest = found < least ? i : nearest;
        least = VW_MIN(least, found);
    }
    *distance = fminf(least, packing->probe);
    bool boundary =
        second <= least + sqrtf(squared) && least <= packing->probe + sqrtf(squared) / 2;
    return (least <= packing->probe ? nearest + 1 : 0) | (boundary ? VW_BOUNDARY : 0);
}

// Fills the grid's labels and then its distances, in pieces of `depth` slices.
static void label(vw_queue *queue, const vw_lattice *lattice, vw_purpose purpose, int32_t depth,
                  uint32_t *host) {
    const vw_packing *packing = &lattice->packing;
    size_t count = vw_lattice_voxels(lattice), slice = count / (size_t)packing->dims[2];
    uint32_t *memory = NULL;
    memset(host, 0xAB, 2 * count * sizeof *host);
    assert_ok(vw_queue_alloc(queue, 2 * count * sizeof *host, (void **)&memory));
    assert_ok(vw_queue_upload(queue, memory, host, 2 * count * sizeof *host));
    for (int32_t z = 0; z < packing->dims[2]; z += depth) {
        vw_diagram diagram;
        uint32_t *labels = memory + (size_t)z * slice;
        assert_ok(vw_diagram_open(queue, packing, purpose, z, depth, &diagram));
        assert_ok(vw_queue_label(queue, &diagram, labels, (float *)labels + count));
        vw_diagram_close(queue, &diagram);
    }
    assert_ok(vw_queue_download(queue, host, memory, 2 * count * sizeof *host));
    vw_queue_free(queue, memory);
    assert_ok(vw_queue_wait(queue));
}

TEST(labels_marks_and_distances_equal_the_definition_to_the_bit) {
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 40; round++) {
        vw_lattice_options options;
        uint32_t atom_count = round < 3    ? round + 1
                              : round == 3 ? MOST_ATOMS
                                           : 1 + next_random(&seed) % 150;
        vw_molecule molecule = scatter(&seed, atom_count, &options);
        vw_lattice lattice;
        assert_ok(vw_lattice_open(&molecule, &options, &lattice));
        size_t count = vw_lattice_voxels(&lattice);
        uint32_t *expected = malloc(4 * count * sizeof *expected), *found = expected + 2 * count;
        assert_non_null(expected);
        for (size_t i = 0; i < count; i++)
            expected[i] = plain_label(&lattice.packing, i, (float *)expected + count + i);
        for (int i = 0; i < bench_count; i++) {
            lattice.packing.brute_force = round % 5 == 4;
            label(use(i), &lattice, round % 3 ? VW_FOR_LABELS : VW_FOR_DRAWING,
                  round % 2 ? 8 : 4096, found);
            if (memcmp(found, expected, 2 * count * sizeof *found) != 0)
                fail_msg("round %u differs on back end %d", round, i);
        }
        free(expected);
        vw_lattice_close(&lattice);
    }
}

static vw_results measure(vw_queue *queue, const vw_molecule *molecule, vw_lattice_options options,
                          bool brute_force, uint64_t budget_bytes) {
    vw_lattice lattice;
    vw_results results;
    assert_ok(vw_lattice_open(molecule, &options, &lattice));
    lattice.packing.brute_force = brute_force;
    assert_ok(vw_measure_molecule(queue, molecule, &lattice, budget_bytes, NULL, &results));
    const float *voxel = lattice.packing.voxel;
    double box = (double)vw_lattice_voxels(&lattice) * voxel[0] * voxel[1] * voxel[2];
    if (options.whole_box)
        assert_true(fabs(results.total.volume - box) <= 1e-9 * box && results.total.exposed == 0);
    vw_lattice_close(&lattice);
    return results;
}

static void assert_same_results(const vw_results *one, const vw_results *other) {
    const vw_tally *a = &one->ranks[VW_ATOMS], *b = &other->ranks[VW_ATOMS];
    assert_int_equal(a->contact_count, b->contact_count);
    assert_memory_equal(a->contacts, b->contacts, a->contact_count * sizeof *a->contacts);
    for (size_t i = 0; i < a->cell_count; i++) {
        assert_true(a->cells[i].volume >= 0);
        assert_true(a->cells[i].volume == b->cells[i].volume);
        assert_true(a->cells[i].exposed == b->cells[i].exposed);
    }
}

TEST(results_are_the_same_on_every_back_end_and_fill_the_box) {
    uint64_t seed = 2;
    for (int round = 0; round < 24; round++) {
        vw_lattice_options options;
        vw_molecule molecule = scatter(&seed, 1 + next_random(&seed) % 80, &options);
        vw_results expected = measure(use(0), &molecule, options, true, BUDGET);
        for (int i = 0; i < bench_count; i++) {
            vw_results found =
                measure(use(i), &molecule, options, false, round % 2 ? 160000 : BUDGET);
            assert_same_results(&expected, &found);
            const vw_cell *halves = found.ranks[VW_CHAINS].cells;
            assert_double_equal(halves[0].volume + halves[1].volume, found.total.volume, 1e-6);
            vw_results_free(&found);
        }
        vw_results_free(&expected);
    }
}

static void assert_within(double found, double expected, double share) {
    if (!(fabs(found - expected) <= share * expected))
        fail_msg("%.5f is not within %g of %.5f", found, share, expected);
}

// Counting the sides of voxels would be up to 73% too high.
TEST(two_equal_balls_share_a_disc_of_the_true_area_at_any_slope) {
    uint64_t seed = 3;
    const double reach = 1.7 + 1.4, half = 1.5, cap = reach - half;
    for (int round = 0; round < 20; round++) {
        double up = round ? 2 * uniform(&seed) - 1 : 1, turn = 2 * M_PI * uniform(&seed);
        double flat = 2 * half * sqrt(1 - up * up);
        atoms[0] = (vw_atom){.radius = 1.7};
        atoms[1] = (vw_atom){{flat * cos(turn), flat * sin(turn), 2 * half * up}, .radius = 1.7};
        vw_molecule molecule = molecule_of(2);
        vw_lattice_options options = {round % 2 ? 0.1 : 0, {50, 70, 110}, .probe = 1.4};
        vw_results results = measure(use(bench_count - 1), &molecule, options, false, BUDGET);
        const vw_tally *tally = &results.ranks[VW_ATOMS];
        assert_int_equal(tally->contact_count, 1);
        assert_within(tally->contacts[0].area, M_PI * (reach * reach - half * half), 0.01);
        for (int i = 0; i < 2; i++) {
            assert_within(tally->cells[i].exposed, 2 * M_PI * reach * (2 * reach - cap), 0.005);
            assert_within(tally->cells[i].volume,
                          M_PI * (4 * pow(reach, 3) - cap * cap * (3 * reach - cap)) / 3, 0.002);
        }
        vw_results_free(&results);
    }
}

TEST(a_twin_and_a_swallowed_atom_have_empty_cells) {
    atoms[0] = atoms[1] = (vw_atom){.radius = 2};
    atoms[2] = (vw_atom){{0.3, 0.2, 0}, .radius = 1};
    vw_molecule molecule = molecule_of(3);
    vw_results results = measure(use(bench_count - 1), &molecule,
                                 (vw_lattice_options){.voxel = 0.2, .probe = 1}, false, BUDGET);
    const vw_tally *tally = &results.ranks[VW_ATOMS];
    assert_within(tally->cells[0].volume, 36 * M_PI, 0.003);
    assert_true(tally->cells[1].volume == 0 && tally->cells[2].volume == 0);
    assert_int_equal(tally->contact_count, 0);
    vw_results_free(&results);
}

// Two crossed rows of points: each of one row touches every one of the other.
TEST(far_more_contacts_than_a_protein_has_still_fit) {
    enum { ROW = 42 };
    for (int i = 0; i < ROW; i++) {
        atoms[i] = (vw_atom){.center = {0.1 * i - 2, 0, 0}};
        atoms[ROW + i] = (vw_atom){.center = {0, 0.1 * i - 2, 8}};
    }
    vw_molecule molecule = molecule_of(2 * ROW);
    vw_lattice_options options = {.counts = {96, 96, 16}, .probe = 0.1, .whole_box = true};
    vw_results results = measure(use(bench_count - 1), &molecule, options, false, BUDGET);
    assert_true(results.ranks[VW_ATOMS].contact_count > ROW * ROW);
    vw_results_free(&results);
}

// On a sphere, every atom is about as near to the middle as any other.
TEST(tiles_that_find_no_room_for_their_lists_are_still_right) {
    uint64_t seed = 4;
    for (int i = 0; i < MOST_ATOMS; i++) {
        double up = 2 * uniform(&seed) - 1, turn = 2 * M_PI * uniform(&seed);
        double flat = 0.01 * sqrt(1 - up * up);
        atoms[i] = (vw_atom){{flat * cos(turn), flat * sin(turn), 0.01 * up}, .radius = 1};
    }
    vw_molecule molecule = molecule_of(MOST_ATOMS);
    vw_lattice lattice;
    assert_ok(
        vw_lattice_open(&molecule, &(vw_lattice_options){0, {48, 48, 40}, 1, true}, &lattice));
    size_t count = vw_lattice_voxels(&lattice);
    uint32_t *found = malloc(2 * count * sizeof *found);
    assert_non_null(found);
    label(use(bench_count - 1), &lattice, VW_FOR_LABELS, 40, found);
    float distance = 0;
    for (size_t i = 0; i < count; i += 7)
        assert_int_equal(found[i], plain_label(&lattice.packing, i, &distance));
    free(found);
    vw_lattice_close(&lattice);
}

static int open_benches(__attribute__((unused)) void **state) {
    bench_count = vw_cuda_device_count() > 0 ? 4 : 3;
    for (int i = 0; i < bench_count; i++) {
        benches[i].lanes = 4 << i;
        assert_ok(vw_device_open(i < 3 ? "cpu" : "cuda", &benches[i].device));
        assert_ok(vw_queue_open(benches[i].device, &benches[i].queue));
    }
    return 0;
}

static int close_benches(__attribute__((unused)) void **state) {
    for (int i = 0; i < bench_count; i++) {
        vw_queue_close(benches[i].queue);
        vw_device_close(benches[i].device);
    }
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_marks_and_distances_equal_the_definition_to_the_bit),
        cmocka_unit_test(results_are_the_same_on_every_back_end_and_fill_the_box),
        cmocka_unit_test(two_equal_balls_share_a_disc_of_the_true_area_at_any_slope),
        cmocka_unit_test(a_twin_and_a_swallowed_atom_have_empty_cells),
        cmocka_unit_test(far_more_contacts_than_a_protein_has_still_fit),
        cmocka_unit_test(tiles_that_find_no_room_for_their_lists_are_still_right),
    };
    return cmocka_run_group_tests(tests, open_benches, close_benches);
}
