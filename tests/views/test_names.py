from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg

import radiosim
from radiosim.views.plan import plan_figure


def test_names_of_crowded_access_points_all_show_and_do_not_overlap():
    aps = [{"id": f"MAC{x}{y}", "at": [6 * x + 2, 9 + y]} for x in range(19) for y in (0, 2)]
    plan = radiosim.Floorplan.from_dict(
        {"rooms": [{"rect": [0, 0, 130, 20]}], "access_points": aps}
    )
    figure = plan_figure(plan)
    FigureCanvasAgg(figure).draw()
    names = [text for text in figure.axes[0].texts if text.get_text() in plan.ap_ids]
    boxes = [text.get_window_extent() for text in names if text.get_visible()]
    assert len(boxes) == len(aps)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
