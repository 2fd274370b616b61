"""The variables that a process of ours gets: none of QGIS's own libraries, and QGIS's proxy."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

# OSGeo4W sets PYTHONEXECUTABLE, under which any other Python takes itself for QGIS's and installs into that.
_OF_QGIS = (
    "PYTHONEXECUTABLE",
    "__PYVENV_LAUNCHER__",
    "PYTHONHOME",
    "PYTHONPATH",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
    "GDAL_DRIVER_PATH",
    "GDAL_DATA",
    "PROJ_DATA",
    "PROJ_LIB",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
)
_SHARED = {Path("/"), Path("/usr"), Path("/usr/local")}  # where QGIS is one program among the system's
_SCHEMES = {
    QNetworkProxy.ProxyType.HttpProxy: "http",
    QNetworkProxy.ProxyType.HttpCachingProxy: "http",
    QNetworkProxy.ProxyType.Socks5Proxy: "socks5h",
}


def _search_path() -> str:
    """The search path without QGIS's folders, so that neither its Python nor its libraries are found."""
    homes = [sys.base_prefix, QgsApplication.prefixPath(), os.environ.get("OSGEO4W_ROOT")]
    own = {Path(home).resolve() for home in homes if home} - _SHARED
    folders = filter(None, os.environ.get("PATH", "").split(os.pathsep))
    return os.pathsep.join(
        folder for folder in folders if not any(Path(folder).resolve().is_relative_to(home) for home in own)
    )


def _proxy() -> dict[str, str]:
    """That of Settings > Options > Network, as uv and GDAL read one."""
    network = QgsNetworkAccessManager.instance()
    proxy = network.fallbackProxy()
    if proxy.type() not in _SCHEMES or not proxy.hostName():
        return {}
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    address = f"{_SCHEMES[proxy.type()]}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = [
        urlsplit(url).hostname or url for url in (*network.noProxyList(), *network.excludeList()) if url
    ]
    found = {"http_proxy": address, "https_proxy": address, "no_proxy": ",".join(direct)}
    return {spelling: value for name, value in found.items() for spelling in (name, name.upper())}


def variables() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _OF_QGIS}
    return kept | {"PATH": _search_path(), "PYTHONUTF8": "1"} | _proxy()
