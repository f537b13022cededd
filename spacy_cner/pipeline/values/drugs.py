"""Giving doses, routes, frequencies and courses to a drug, and to the drugs listed with it."""

from spacy_cner.pipeline.values import order_patterns as patterns
from spacy_cner.pipeline.values.orders import Order, OrderReader
from spacy_cner.pipeline.values.records import REGIMEN, Value
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_LIST = 50


class Drugs:
    def __init__(self, vocabulary: Vocabulary, reader: OrderReader) -> None:
        compile = vocabulary.compile
        self._reader = reader
        self._joiner = compile(patterns.DRUG_JOINER)
        self._before_drug = compile(patterns.BEFORE_DRUG)
        self._solvent = compile(patterns.SOLVENT)
        self._stopped = compile(patterns.STOPPED)
        self._bare_route = compile(patterns.BARE_ROUTE)
        self._injected = compile(patterns.INJECTED)
        self._long_course = compile(patterns.LONG_COURSE)
        self._cycle = compile(patterns.CYCLE)

    def attach(
        self, text: str, order: Order, limit: int, previous: Order | None, values: list[Value]
    ) -> None:
        """Read an order up to `limit`, attach what stands on either side, and add to `values`."""
        drug = order.names[0]
        order.is_solvent = bool(self._solvent.fullmatch(text, drug.start, drug.end))
        if previous and (joiner := self._joiner.fullmatch(text, previous.end, drug.start)):
            order.previous, order.joiner, order.combined = previous, joiner[0], bool(joiner["plus"])
        self._attach_leading(text, order, values)
        self._reader.read(text, order, limit)
        if drug.label == REGIMEN and limit < len(text):
            self._leave_next_dose(text, order, limit)
        self._inherit_route(text, order)
        if not order.values:
            return
        values += order.values
        listed = _listed_before(order)
        doses = order.labelled("DOSE")
        if "respectively" in order.parts:
            dosed = [each for each in [*reversed(listed), order] if each.drugs]
            if len(doses) == len(dosed):
                for each, dose in zip(dosed, doses, strict=True):
                    dose.give(*each.drugs)
        elif doses and not (order.is_solvent and self._is_mixed(text, order, limit)):
            for dose in _chosen_doses(order):
                dose.give(*order.drugs)
        start = (listed[-1] if listed else order).names[0].start
        # 停用阿司匹林3天 is the time without it.
        stopped = self._stopped.search(text, max(0, start - 6), start)
        for label in ("ROUTE", "FREQUENCY") if stopped else ("ROUTE", "FREQUENCY", "DURATION"):
            if found := [value for value in _current(order, label) if value.details]:
                self._attach_shared(found, order, listed, len(doses))

    def _leave_next_dose(self, text: str, order: Order, limit: int) -> None:
        """End a regimen's order before the dose of the drug at `limit`: SOX方案：150mg奥沙利铂."""
        last = order.values[-1] if order.values else None
        is_dose = last and last.label == "DOSE" and last.start >= order.names[-1].end
        if last and is_dose and self._before_drug.fullmatch(text, last.end, limit):
            order.values.pop()
            order.end = last.start

    def _is_mixed(self, text: str, order: Order, limit: int) -> bool:
        if order.combined or text.startswith(("+", "加"), order.end):
            return True
        return limit < len(text) and bool(self._joiner.fullmatch(text, order.end, limit))

    def _attach_leading(self, text: str, order: Order, values: list[Value]) -> None:
        """Attach what stands just before the name, as in 每日两次口服二甲双胍."""
        edge = order.names[0].start
        leading: list[Value] = []
        for value in reversed(values[-3:]):
            if (
                value.owners
                or value.label not in ("ROUTE", "FREQUENCY", "DOSE")
                or (order.previous and value.end <= order.previous.end)
                or not self._before_drug.fullmatch(text, value.end, edge)
            ):
                break
            before = text[value.start - 1 : value.start]
            if value.label == "DOSE" and before and before not in patterns.BEFORE_LEADING_DOSE:
                return  # all this follows a drug that was not recognised
            if value.label != "DOSE" and text[value.start : value.end].isascii():
                break  # Latin abbreviations follow their drug
            leading.append(value)
            edge = value.start
        if not leading and (bare := self._bare_route.search(text, max(0, edge - 3), edge)):
            leading = [Value(*bare.span(1), "ROUTE", {"route": patterns.BARE_ROUTES[bare[1]]})]
            if not values or values[-1].end <= bare.start():
                values += leading
        for value in leading:
            value.give(*(order.drugs if value.label == "DOSE" else order.names))
            if value.label == "ROUTE":
                order.leading_route = value

    def _inherit_route(self, text: str, order: Order) -> None:
        """Pass the route at the head of a list down it: 口服阿司匹林、氯吡格雷."""
        route = order.previous.leading_route if order.previous else None
        if not route or order.leading_route or order.combined or len(route.owners) > _MAX_LIST:
            return
        if order.days or order.labelled("ROUTE"):
            return
        drug = order.names[0]
        if route.details["route"] == "oral" and self._injected.search(text, drug.start, drug.end):
            return
        if "、" in order.joiner or not order.values or order.labelled("FREQUENCY"):
            order.leading_route = route
            route.give(*order.names)

    def _is_cycle(self, value: Value) -> bool:
        return bool(self._cycle.fullmatch(value.details.get("frequency", "")))

    def _attach_shared(
        self, found: list[Value], order: Order, listed: list[Order], dose_count: int
    ) -> None:
        """Attach the first of an order's routes, frequencies or courses, and pass it up a list."""
        first = next((each for each in found if each.details != {"route": "injection"}), found[0])
        others = [each for each in found if each.details != first.details]
        if dose_count > 1 and not all(map(self._is_cycle, others)):
            return  # 60mg qn, 40mg qam
        first.give(*order.names)
        for value in (first, *filter(self._is_cycle, others)):
            key = value.label.lower()
            for earlier in self._sharing(value, order, listed):
                if key not in earlier.names[0].details:
                    value.give(*earlier.names)

    def _sharing(self, value: Value, order: Order, listed: list[Order]) -> list[Order]:
        """Return the earlier orders of the list that a value after its last one also serves."""
        if order.follows("all", value):
            return listed
        mixture = _mixture(order, listed)
        sharing, later = [], order
        for earlier in listed:
            if earlier not in mixture and not self._passes(value, order, earlier, later):
                break
            sharing.append(later := earlier)
        return sharing

    def _passes(self, value: Value, order: Order, earlier: Order, later: Order) -> bool:
        if later.combined and self._is_cycle(value):
            return True
        # The value follows the bracket or the quotes that hold the list.
        enclosed = order.follows("outside", value) and "outside" not in earlier.parts
        if value.label == "DURATION" or not later.combined:
            bare = not (earlier.values or earlier.days or order.labelled("DOSE"))
            return bare or (enclosed and not earlier.labelled(value.label))
        # A regimen joined by + often mixes tablets with infusions.
        route = value.details.get("route")
        if route in (None, "oral") or earlier.labelled("ROUTE") or earlier.labelled("FREQUENCY"):
            return False
        if self._long_course.search(earlier.days):
            return False
        # In A d1+B d2-6 静滴, the route comes after the whole schedule.
        scheduled = earlier.days and order.days and order.parts["days"] <= order.values.index(value)
        return enclosed or route == "inhaled" or (route == "intravenous" and bool(scheduled))


def _listed_before(order: Order) -> list[Order]:
    """Return the earlier orders of the same list, nearest first."""
    listed: list[Order] = []
    while order.previous and len(listed) < _MAX_LIST:
        listed.append(order := order.previous)
    return listed


def _mixture(order: Order, listed: list[Order]) -> list[Order]:
    """Return the earlier orders that are in one solvent with this one."""
    run = [order]
    for earlier in listed:
        if not run[-1].combined or earlier.days or earlier.values != earlier.labelled("DOSE"):
            break
        run.append(earlier)
    return run[1:] if any(each.is_solvent or "solvent" in each.parts for each in run) else []


def _current(order: Order, label: str) -> list[Value]:
    """Return the values with this label, less those that 改为 or 每次 replaces."""
    values = order.labelled(label)
    for part in ("change", "each") if label == "DOSE" else ("change",):
        if part in order.parts:
            values = [value for value in values if order.follows(part, value)] or values
    return values


def _chosen_doses(order: Order) -> list[Value]:
    """Return the values that give the dose, or none if the order has several that differ."""
    doses = _current(order, "DOSE")
    if len(doses) > 1:
        counts = [dose for dose in doses if dose.details.get("dose_unit") in patterns.COUNTED_UNITS]
        if counts and counts[0] is not doses[0] and counts[0].details.get("dose") != 1:
            doses = counts  # in 0.5g 2片 the mass may be one tablet's
        best = min(map(_rank, doses))
        doses = [dose for dose in doses if _rank(dose) == best]
    if order.combined and order.follows("outside", doses[0]):
        return []
    return doses if all(dose.details == doses[0].details for dose in doses) else []


def _rank(dose: Value) -> int:
    """The amount given outranks its rule (mg/m2), which outranks a volume or a count."""
    unit = dose.details.get("dose_unit")
    if unit is None or unit in patterns.AMOUNT_UNITS:
        return 0 if unit else 1
    return 2 if "/" in unit else 3
