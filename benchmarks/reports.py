"""What a PDF costs, from the start of its process to its last byte: `python -m benchmarks.reports`."""

import io
import resource
from types import SimpleNamespace

from pypdf import PdfReader

from service.line.apart import apart
from service.line.child import Parcel
from service.pdf.order import fill
from service.status import Status


def main() -> None:
    from tests.service.pdf.rolls import order  # here, or each drawing process would import it too

    line = SimpleNamespace(status=lambda: Status(state="idle", provider="cpu"))
    print("defects  CPU s  pages  kB")
    for defects in (0, 10, 10_000, 100_000):
        made = order(defects, length_mm=100_000, language="zh")
        before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        content = apart("report", fill, (Parcel(made),), line, 90)
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
        print(
            f"{defects:7} {cpu_s:6.1f} {len(PdfReader(io.BytesIO(content)).pages):6} {len(content) // 1000:4}"
        )


if __name__ == "__main__":
    main()
