from sklearn.utils.estimator_checks import parametrize_with_checks

from onefit import SVC, KernelRidge, KernelRidgeClassifier, LearnedDistance

ESTIMATORS = [
    KernelRidge([0.01, 0.1, 1]),
    KernelRidgeClassifier([0.01, 1], gamma="scale"),
    SVC(C=[1, 10], gamma="scale", cv=2),
    LearnedDistance(n_rounds=1),
]


def expected_failures(estimator):
    if not isinstance(estimator, SVC):
        return {}
    reason = "The solver stops at a tolerance; scikit-learn's own SVC fails these too."
    kinds = ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)
