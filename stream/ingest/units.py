"""Time is kept in whole microseconds and volume in whole femtolitres, so that sums are exact in any order."""

SECOND = 10**6
DAY = 86_400 * SECOND
MILLILITRE = 10**12


def flow_volume_ml(flow_ul_per_min: float, seconds: float) -> float:
    return flow_ul_per_min / 1000 * seconds / 60
