"""No spelling of an address lets its key into a result or a message. Nothing here is opened."""

from pathlib import PurePosixPath
from urllib.parse import quote

import pytest
from sklearn.dummy import DummyRegressor

import spatialrisk as sr
from spatialrisk.keys import safe_address, safe_reason
from spatialrisk.results.record import describe_options

URL = "https://host.test/maps/rain.tif"
SIGNED = f"{URL}?se=2030&sig=s3cr3t"
ENCODED = quote(SIGNED, safe="")
ADDRESSES = {
    SIGNED: URL,
    SIGNED.removeprefix("https://"): "host.test/maps/rain.tif",
    f"{URL}?s3cr3t": URL,
    f"{URL}#s3cr3t": URL,
    f"{URL};jsessionid=s3cr3t": URL,
    f"{URL}?to=ann@host.test&sig=s3cr3t": URL,
    f"{URL}?next=https://other.test/s3cr3t": URL,
    f"/vsicurl/{SIGNED}": URL,
    f"/vsicurl_streaming/{SIGNED}": URL,
    f"/vsicurl?url={ENCODED}": URL,
    f"/vsicurl?cookie=s3cr3t&url={ENCODED}&header.Authorization=Bearer%20s3cr3t": URL,
    f"/vsicurl?header.Authorization=Bearer s3cr3t&url={ENCODED}": URL,
    f"/vsicurl?url={URL}&proxyuserpwd=ann:s3cr3t": URL,
    f"/vsicached?file={quote(f'/vsicurl/{SIGNED}')}": "/vsicached",
    f"vrt:///vsicurl/{URL.replace('//', '//ann:s3cr3t@')}": URL,
    URL.replace("//", "//ann:s3cr3t@"): URL,
    URL.replace("//", "//s3cr3t@"): URL,
    URL.replace("//", "//ann:a@s3cr3t@"): URL,
    URL.replace("//", "//ann:a/s3cr3t?b@"): URL,
    "s3://AKID:s3cr3t/more@bucket/rain.tif": "s3://bucket/rain.tif",
    "/vsizip//vsicurl/https://host.test/a.zip?sig=s3cr3t/b.tif": "https://host.test/a.zip",
    "/vsizip/{/vsicurl/https://host.test/a.zip?sig=s3cr3t}/b.tif": "https://host.test/a.zip/b.tif",
    'NETCDF:"https://host.test/a.nc?sig=s3cr3t":rain': "https://host.test/a.nc",
    "https://host.test/a.zarr?sig=s3cr3t|layername=rain": "https://host.test/a.zarr|layername=rain",
    "/vsis3/bucket/rain.tif|credential:AWS_SECRET_ACCESS_KEY=s3cr3t": "/vsis3/bucket/rain.tif",
    "rain.tif|option:API_KEY=s3cr3t": "rain.tif",
    f"/vsicurl/{URL} authcfg='s3cr3t'": URL,
    "/vsicrypt/key=s3cr3t,file=rain.tif": "/vsicrypt/...",
    "PG:host=db password='a s3cr3t' table=rain": "PG:...",
    'PG:"dbname=maps password=ab://s3cr3t"': "PG:...",
    "dbname='maps' user='ann' password='a s3cr3t'": "dbname=...",
    "MSSQL:server=db;uid=ann;pwd=s3cr3t": "MSSQL:...",
    "georaster:ann/s3cr3t@db,rain": "georaster:...",
    "postgresql://ann:s3cr3t@db:5432/maps": "postgresql://db:5432/maps",
    "<GDAL_WMS><UserPwd>ann:s3cr3t</UserPwd></GDAL_WMS>": "<GDAL_WMS...",
}


@pytest.mark.parametrize("address", ADDRESSES)
def test_only_the_host_and_path_of_an_address_are_kept(address):
    assert safe_address(address) == ADDRESSES[address]
    options = {"target": [address, PurePosixPath(address)], "model": DummyRegressor(constant=SIGNED)}
    assert "s3cr3t" not in str(describe_options(options))
    for quoted in (address, repr(address), PurePosixPath(address)):
        message = str(sr.InputError(f"The file {quoted} does not exist; check the path."))
        assert "s3cr3t" not in message
        assert message.startswith("The file ") and message.endswith(" does not exist; check the path.")
    assert "s3cr3t" not in safe_reason(OSError(f"Cannot open '{address}': refused"), address)


@pytest.mark.parametrize(
    "text",
    [
        "EPSG:32633",
        "+proj=utm +zone=33",
        "rain=-9999",
        "1=forest,2=grass",
        "depth: 0-5 cm",
        "Is it forest? #2",
        "ecosystem service=water",
        "ann@host.test",
        "C:/Ann's maps/year=2020/R&D #2/rain.tif",
        "/home/vsingh/year=2020/#2/rain.tif",
        r"C:\maps\rain.tif",
        'NETCDF:"/maps/year=2020/a.nc":rain',
        "plots.gpkg|layername=new plots",
        "/vsizip//maps/a.zip/b.tif",
        "zip://C:/maps/a.zip!b.tif",
        "s3://bucket/year=2020/R&D/my rain@2x.tif",
    ],
)
def test_what_holds_no_key_is_left_alone(text):
    assert describe_options({"option": text}) == {"option": text}
    message = f"Cannot use {text}; give task= or set overwrite=True."
    assert str(sr.InputError(message)) == message


def test_a_library_is_quoted_only_up_to_an_address_that_it_was_led_to():
    assert safe_reason(OSError(f"Read failed at {SIGNED} twice"), "mosaic.vrt") == "Read failed at"
    assert safe_reason(OSError("HTTP response code: 403 - s3cr3t has expired")) == "HTTP status 403"
