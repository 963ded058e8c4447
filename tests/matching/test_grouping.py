import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from facespace.core.arrays import unit_rows
from facespace.core.matching.grouping import group_faces
from facespace.service.runtime.spaces import SFACE
from tests.matching.pairs import precision_and_recall
from tests.matching.sets import CHILDREN, TODDLERS, faces_of
from tests.matching.synthetic import EMBEDDINGS, WIDTH, Crowd

POPULATION = EMBEDDINGS.population


def burst(crowd, face, frames):
    return unit_rows(face + 0.01 * crowd.random.standard_normal((frames, WIDTH)))


def test_no_face_and_one_face(crowd):
    assert group_faces(np.empty((0, WIDTH)), POPULATION).tolist() == []
    assert group_faces(crowd.labelled(1, 1)[0], POPULATION).tolist() == [0]


def test_groups_are_numbered_by_falling_size_and_then_by_first_face(crowd):
    people = crowd.people(4)[[0, 1, 2, 1, 3, 3, 3, 2]]
    faces = crowd.photos(people)
    given = faces.copy()
    assert group_faces(faces, POPULATION).tolist() == [3, 1, 2, 1, 0, 0, 0, 2]
    assert np.array_equal(faces, given)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_and_the_length_of_the_embeddings_do_not_matter(seed):
    crowd = Crowd(seed)
    faces, _ = crowd.labelled(60, 5)
    order = crowd.random.permutation(len(faces))
    again = group_faces(faces[order] * crowd.random.uniform(5, 15, (len(faces), 1)), POPULATION)
    assert precision_and_recall(again, group_faces(faces, POPULATION)[order]) == (1, 1)


def test_one_person_with_thousands_of_photos_is_one_group(crowd):
    others, people = crowd.labelled(200, 3)
    faces = np.vstack([others, crowd.photos(crowd.people(1), 3000)])
    groups = group_faces(faces, POPULATION)
    assert np.array_equal(groups == 0, np.arange(len(faces)) >= len(others))
    assert min(precision_and_recall(groups[: len(others)], people)) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_faces_of_one_photo_never_share_a_group(seed):
    crowd = Crowd(seed)
    faces, _ = crowd.labelled(10, 30)
    faces[::7] = faces[0]
    photos = crowd.random.integers(-50, 50, len(faces))
    groups = group_faces(faces, POPULATION, photos)
    assert len(set(zip(groups, photos, strict=True))) == len(faces)
    assert np.bincount(groups)[0] > 10


def test_twins_who_were_seen_together_stay_apart(crowd):
    one, other = crowd.people(2)
    twins = crowd.photos(np.array([one, 0.8 * one + 0.5 * other]), 20)
    assert group_faces(twins, POPULATION).max() == 0
    photos = np.arange(40)
    photos[20] = photos[0]
    assert group_faces(twins, POPULATION, photos).tolist() == [0] * 20 + [1] * 20


@pytest.mark.parametrize("mirrors", [1, 3, 10])
def test_a_few_mirrors_do_not_split_a_person_with_many_photos(crowd, mirrors):
    looks = crowd.people(1) + 0.45 * crowd.people(12)
    photos = np.arange(1200)
    photos[1 : 2 * mirrors : 2] -= 1
    groups = group_faces(crowd.photos(np.tile(looks, (100, 1))), POPULATION, photos)
    assert np.sum(groups != 0) == mirrors
    assert len(set(photos[groups == 0])) == 1200 - mirrors


def test_identical_twins_who_are_often_together_are_not_made_one(crowd):
    one, other = crowd.people(2)
    twins = crowd.photos(np.array([one, one + 0.35 * other]), 200)
    photos = np.arange(400)
    photos[200:260] = photos[:60]
    assert np.bincount(group_faces(twins, POPULATION, photos)).max() < 300


def test_faces_between_two_people_do_not_chain_them(crowd):
    faces, _ = crowd.labelled(2, 30)
    shares = np.linspace(0, 1, 12)[:, None]
    between = shares * faces[0] + (1 - shares) * faces[-1]
    groups = group_faces(np.vstack([faces, between]), POPULATION)
    assert len(set(groups[:30])) == len(set(groups[30:60])) == 1
    assert groups[0] != groups[30]


def test_a_burst_counts_as_one_photo(crowd):
    faces, _ = crowd.labelled(1, 10)
    # A stranger who resembles the burst's pose, but not the person's other photos.
    pose = unit_rows(faces[0] - faces[1:].mean(axis=0))
    stranger = unit_rows(pose + 0.1 * faces[0] + 0.5 * crowd.people(1))
    assert (stranger @ faces[0]).item() > 0.5
    groups = group_faces(np.vstack([faces, burst(crowd, faces[0], 500), stranger]), POPULATION)
    assert groups.tolist() == [0] * 510 + [1]


def test_copies_join_each_other_and_prove_nothing_else(crowd):
    strangers, _ = crowd.labelled(1500, 1)
    once = group_faces(strangers, POPULATION)
    thrice = group_faces(np.tile(strangers, (3, 1)), POPULATION).reshape(3, -1)
    assert (thrice == thrice[0]).all()
    assert thrice.max() >= once.max() > 1480


def test_progress_only_rises(crowd):
    reports = []
    group_faces(crowd.labelled(50, 4)[0], POPULATION, progress=reports.append)
    assert reports == sorted(reports)
    assert 0 < reports[0] < reports[-1] <= 1


def test_it_agrees_with_exact_average_linkage(orl):
    population = SFACE.population
    tree = linkage(population.project(orl.features), "average", "cosine")
    exact = fcluster(tree, 1 - 0.43, "distance")
    groups = group_faces(orl.features, population)
    assert min(precision_and_recall(groups, exact)) > 0.99
    assert min(precision_and_recall(groups, orl.person)) > 0.97


@pytest.mark.full
def test_children_among_adults_are_not_lumped_together(lfw):
    children = faces_of(CHILDREN)
    features = np.vstack([each.features[each.enrollable] for each in (lfw, children)])
    people = np.append(lfw.person[lfw.enrollable], -1 - children.person[children.enrollable])
    precision, recall = precision_and_recall(group_faces(features, SFACE.population), people)
    assert precision >= 0.99
    assert recall >= 0.8


@pytest.mark.full
def test_toddlers_are_not_lumped_together():
    toddlers = faces_of(TODDLERS)
    toddlers = toddlers.only(toddlers.enrollable)
    groups = group_faces(toddlers.features, SFACE.population)
    assert precision_and_recall(groups, toddlers.person)[0] >= 0.9
