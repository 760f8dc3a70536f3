"""Getting a published file, from the mirror or the network, and checking its MD5."""

import hashlib
import os
import sys
from pathlib import Path

import requests
from filelock import FileLock
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from hyperghost.errors import HyperghostError
from hyperghost.files import atomic

ATTEMPTS = 5
FIRST_WAIT = 1.0
"""Seconds before the second attempt. Each later wait is twice as long."""
STALL = 30.0
"""Seconds without a byte after which an attempt is given up."""


def fetch(url: str, md5: str, target: Path) -> Path:
    """The file in HYPERGHOST_MIRROR that is named like `target`, or else `target`, downloaded."""
    mirror = os.environ.get("HYPERGHOST_MIRROR")
    if mirror and (placed := Path(mirror, target.name).expanduser()).exists():
        return _checked(placed, md5, url)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists():
            return _checked(target, md5, url)
        for draft in target.parent.glob(f".{target.name}.*.part"):  # left by a killed process
            draft.unlink()
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(FIRST_WAIT),
            before_sleep=lambda _: print(f"{target.name}: failed; trying again", file=sys.stderr),
            reraise=True,
        )
        try:
            retrying(_download, url, md5, target)
        except requests.RequestException as error:
            raise HyperghostError(
                f"cannot download {target.name}: {error}\nGet it from {url} and put it in "
                f"{mirror or target.parent}, or in any folder that HYPERGHOST_MIRROR names"
            ) from error
    return target


def _checked(path: Path, md5: str, url: str) -> Path:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if found != md5:
        raise HyperghostError(
            f"{path} is not the published file (its MD5 is {found}, not {md5}); "
            f"replace it with {url}"
        )
    return path


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code >= 500 or error.response.status_code in (408, 429)
    return isinstance(error, requests.RequestException)


def _download(url: str, md5: str, target: Path) -> None:
    digest = hashlib.md5(usedforsecurity=False)
    with requests.get(url, stream=True, timeout=STALL) as response, atomic(target) as draft:
        response.raise_for_status()
        total = int(response.headers.get("Content-Length", 0))
        progress = tqdm(desc=target.name, total=total, unit="B", unit_scale=True, mininterval=1)
        with progress, draft.open("wb") as file:
            for chunk in response.iter_content(1 << 18):
                file.write(chunk)
                digest.update(chunk)
                progress.update(len(chunk))
        if digest.hexdigest() != md5:
            raise requests.RequestException(f"its MD5 is {digest.hexdigest()}, not {md5}")
