"""A pivot table knows its source by the headers, groups by some columns, and writes its own cells.

All of those texts are left, or the next refresh would lose the table's layout.
"""

from collections import defaultdict

from tolka.formats.office.package import Package
from tolka.formats.office.workbook.dependencies import Dependencies, Site
from tolka.formats.office.workbook.formulas import Area, parse_area
from tolka.formats.office.workbook.strings import decode
from tolka.formats.office.xml_parts import XmlPart, relationships


class PivotTables:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._locations: list[tuple[Area, Site]] = []
        # By the cache, which several tables may share.
        self._sites: dict[str, Site] = {}
        self._grouped: dict[str, dict[int, Site]] = defaultdict(dict)  # the indexes of fields

    def read(self, sheet: str, part: XmlPart) -> None:
        cells = next((each.get("ref") for each in part.find("location")), "A1")
        site = Site("the pivot table in", f"{sheet}!{cells.partition(':')[0]}", sheet)
        self._locations.append((parse_area(cells), site))
        for cache in relationships(self._package, part.name)[:1]:
            name, index = cache.target.lower(), -1
            self._sites.setdefault(name, site)
            for tag in part.find(tags=("pivotField", "items")):
                if tag.name == "pivotField":
                    index += 1
                else:  # a field lists its items if the rows, the columns or a slicer have it
                    self._grouped[name].setdefault(index, site)

    def use(self, dependencies: Dependencies) -> None:
        """Once all sheets are read, since the source may be a table on any of them."""
        for area, site in self._locations:
            dependencies.use_area(site.sheet, area, site)
        for name, first in self._sites.items():
            cache = XmlPart(self._package, name)
            for field in cache.find(tags=("cacheField",)):
                dependencies.use_text(decode(field.get("name")), first)
            for source in cache.find("worksheetSource"):
                named = dependencies.named_areas(source.get("name"))
                cells = [(source.get("sheet"), parse_area(source.get("ref")))]
                for sheet, area in named if source.get("name") else cells:
                    for index, site in self._grouped[name].items():
                        dependencies.use_area(sheet, area.column(index), site)
