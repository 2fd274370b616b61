"""Keep the keys and passwords in an address out of results and messages.

A key can have any name, so nothing here looks for one. Of an address, only the parts that hold none are kept:
the scheme, the host and the path.
"""

from __future__ import annotations

import re
from itertools import takewhile
from urllib.parse import unquote

_SCHEME = re.compile(r"\b[a-z][a-z\d+]+:/+(?!/|vsi|[a-z\d+]{2,}:/)", re.IGNORECASE)  # the innermost one
_URL = re.compile(
    rf"""({_SCHEME.pattern})
    (?:.*?@)??                                 # a login
    ((?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?)       # the host and port
    (?=[/?\#|"'}}\s]|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_CONNECTION = re.compile(
    r"""\b[a-z]\w+:(?=["']?\w+\ ?=|[^\s:/"][^\s:]*@)  # PG:dbname=... or OCI:user/password@database
    | \bgeoraster:
    | \b(?:dbname|service)=(?=.*\ \w+=)               # as QGIS spells it
    | <(?:VRTDataset|GDAL_\w+)                        # a dataset or a web service, described in place
    | (?<!\w)/vsi\w+/(?=\w+=)                         # /vsicrypt/key=...""",
    re.IGNORECASE | re.VERBOSE,
)
_OPTIONS = re.compile(r"(?<!\w)/vsi|\w\?[\w.-]+=|\|(?:credential|option):|\b(?:authcfg|password)=")
_END_OF_PATH = re.compile(
    r"""[?\#;|"<>{}] | %3f
    | [&,\s][\w.-]+=      # a further option
    | (?<=/)\w+:/+[^/]*@  # the login of a URL that a proxy is given""",
    re.IGNORECASE | re.VERBOSE,
)
_URL_OPTION = re.compile(r"/vsicurl/?\?(?:.*?&)??url=([^&}\"]*)")
_MEMBER = re.compile(r"^/vsi\w+/\{.*\}(/[^?]*)$")  # of a remote archive: /vsizip/{ARCHIVE}/MEMBER
_LAYER_NAME = re.compile(r"\|layername=[^|=]*(?=\||\s\w+=|$)")
_ADDRESS_IN_TEXT = re.compile(
    r"""<(?:VRTDataset|GDAL_\w+).*>
    | (?<![^\s'"(]) (?=\S*(?:[:?|]\S|/vsi)|dbname=|service=) [^\s'"(]\S*  # a word that may be an address,
      (?:\s+[^\s=]+=(?:'[^']*'|\S)\S*)*                                   # and any options after it""",
    re.DOTALL | re.VERBOSE,
)
_MAY_HOLD_KEY = re.compile(r"[?#=@%<]")


def unwrapped(address: str) -> str:
    """The URL in GDAL's spelling `/vsicurl?OPTION=VALUE&url=URL`. Any other address stays as it is."""
    found = _URL_OPTION.search(address)
    return unquote(found[1]) if found else address


def _path(text: str) -> str:
    return _END_OF_PATH.split(text, maxsplit=1)[0]


def safe_address(address: str) -> str:
    """`address` as it may be shown and stored. A local path, and text that is no address, stay as they are.

    >>> safe_address("https://ann:secret@example.org/rain.tif?sig=secret")
    'https://example.org/rain.tif'
    >>> safe_address("PG:dbname=plots password=secret")
    'PG:...'
    """
    text = unwrapped(address)
    signs = [found for sign in (_CONNECTION, _SCHEME, _OPTIONS) if (found := sign.search(text))]
    if not signs:
        return address if text == address else _path(text)
    first = min(signs, key=re.Match.start)
    url = _URL.search(text)
    has_no_clear_host = first.re is _SCHEME and not url and "@" in text
    if first.re is _CONNECTION or has_no_clear_host:
        return f"{_path(text[: first.start()])}{first[0]}..."
    if url and not _MAY_HOLD_KEY.search(text[: url.start()]):
        shown = url[1] + url[2] + _path(text[url.end() :])
    else:
        shown = _path(text)
    if member := _MEMBER.search(address):
        shown += _path(member[1])
    if layer := _LAYER_NAME.search(address):
        shown += layer[0]
    return shown


def without_keys(text: str) -> str:
    """`text`, with each address in it as it may be shown."""

    def shown(found: re.Match[str]) -> str:
        address = found[0].rstrip(".,;:)'\"")
        if not _MAY_HOLD_KEY.search(address):
            return found[0]
        return safe_address(address) + found[0][len(address) :]

    return _ADDRESS_IN_TEXT.sub(shown, text)


def safe_reason(error: BaseException, address: str = "") -> str:
    """What a library says of its failure to read `address`, up to the first word that could hold a key.

    Libraries quote addresses in spellings of their own, and those that a file or a redirect leads to.
    """
    message = str(error.__cause__ or error)
    if address:
        message = message.replace(address, safe_address(address))
    if status := re.search(r"HTTP (?:response|error) code\b.*?: (\d{3})\b", message):
        return f"HTTP status {status[1]}"  # the server's own words may echo the request
    words = takewhile(lambda word: not _MAY_HOLD_KEY.search(word), message.split())
    return " ".join(words).rstrip(".,:") or type(error).__name__
