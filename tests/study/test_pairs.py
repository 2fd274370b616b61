import warnings

import pandas as pd
import pytest

import spatialrisk as sr
from spatialrisk.study.legends.pairs import read_pairs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(tmp_path):
    def read(text, option, **options):
        (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
        return read_pairs(tmp_path / "pairs.csv", option, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "code,hectares\n1,120\n2,80\n",
        "1,120\n2,80\n",
        "a,b\n1,120\n2,80\n",
        "class,2020\n1,120\n2,80\n",
        ",0\n1,120\n2,80\n",
        '"","code","hectares"\n"1",2,80\n"2",1,120\n',
        '"code" "size"\n"1" 2 80\n"2" 1 120\n',
        ",stratum,area\n0,1,120\n1,2,80\n",
        "Area (ha),Class\n120,1\n80,2\n",
        "id,stratum,n,area_ha,percent\n2,1,30,120,60\n1,2,30,80,40\n",
        "value,count,m2\n1,1333,1200000\n2,889,800000\n",
        "Klasse;Fläche km²\n1;1,2\n2;0,8\n",
        "class,areaSqKm\n1,1.2\n2,0.8\n",
        "class,acres\n1,296.52646\n2,197.68431\n",
        "code,name,ha\n1,forest,120\n2,water,80\nTotal,,200\n",
        "code,ha\n1,120\n2,80\n,200\n",
        'system:index,area,class,.geo\n0,120,1,"{}"\n1,80,2,"{}"\n',
    ],
)
def test_areas_are_read_by_their_headers(text, read):
    assert read(text, "stratum_areas") == pytest.approx({"1": 120, "2": 80})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("class,pixels\n1,120\n2,80\n", "'pixels'.*not areas"),
        ("class,area %\n1,60\n2,40\n", "not areas"),
        ("class,area_2010,area_2020\n1,1,2\n2,3,4\n", "'area_2010' or 'area_2020'"),
        ("class,a,b\n1,1,2\n2,3,4\n", "'a' or 'b'"),
        ("class,area (1000 ha)\n1,1\n2,3\n", "unit"),
        ("class,Shape_Area\n1,1\n2,3\n", "unit"),
        ("class,ha\n1,120\n2,80\nTotal,300\n", "add up to 200"),
        ("class,ha\n1,120\n1,80\n", "twice"),
        ('class,ha\na,"12,500"\nb,"1,200"\n', "12,500"),
        ("class;ha\na;12.500\nb;1.200\n", "ambiguous"),
    ],
)
def test_doubtful_areas_are_refused(text, cause, read):
    with warnings.catch_warnings(action="ignore"), pytest.raises(sr.InputError, match=cause):
        read(text, "stratum_areas")


def test_the_samples_strata_choose_between_codes_and_names(read):
    text = "code,name,ha\n1,forest,120\n2,water,80\n"
    assert read(text, "stratum_areas", keys=["water", "forest"]) == {"forest": 120, "water": 80}


def test_a_frames_index_may_hold_the_names():
    areas = pd.DataFrame({"class": [2, 1, 2], "ha": [1, 2, 3]}).groupby("class").sum()
    assert read_pairs(areas, "stratum_areas") == {"1": 2, "2": 4}


@pytest.mark.parametrize(
    "text",
    [
        "value,label\n1,forest\n2,NA\n",
        "1,forest\n2,NA\n",
        "name,code\nforest,1\nNA,2\n",
        "class,value\nforest,1\nNA,2\n",
        "class,name\n1,forest\n2,NA\n",
        '"","code","name"\n"1",2,"NA"\n"2",1,"forest"\n',
        "Value,Color,Description\n1,#00ff00,forest\n2,#0000ff,NA\n",
        "OID,Value,Count,Red,Green,Blue,Class_Name\n0,1,9,0,9,0,forest\n1,2,8,0,0,9,NA\n2,3,0,0,0,0,\n",
        "1,0,255,0,255,forest\n2,0,0,255,255,NA\n",
    ],
)
def test_a_legend_in_any_order(text, read):
    assert read(text, "legend") == {"1": "forest", "2": "NA"}


@pytest.mark.parametrize(
    "text",
    [
        '"","Overall"\n"rain",0.75\n"x",0.25\n',
        ",0\nrain,0.75\nx,0.25\n",
        ",importance,feature,std\n0,0.75,rain,0.1\n1,0.25,x,0.1\n",
        "rain,0.75\nx,0.25\n",
    ],
)
def test_importances(text, read):
    assert read(text, "importance") == {"rain": 0.75, "x": 0.25}


def test_a_legend_in_a_code_page(tmp_path):
    (tmp_path / "legend.csv").write_text("code;name\n1;křoviny\n2;les\n", encoding="cp1250")
    assert read_pairs(tmp_path / "legend.csv", "legend", encoding="cp1250") == {"1": "křoviny", "2": "les"}
    with pytest.warns(UserWarning, match="'køoviny'.*encoding="):
        read_pairs(tmp_path / "legend.csv", "legend")


def test_names_in_text_may_hold_commas():
    assert read_pairs("1=forest, dense, 2=open water,", "legend") == {"1": "forest, dense", "2": "open water"}
    assert read_pairs("1=a;2=cover>=50", "legend") == {"1": "a", "2": "cover>=50"}
    assert read_pairs("wood, old=1.5, open water = 8", "stratum_areas") == {
        "wood, old": "1.5",
        "open water": "8",
    }
    assert read_pairs("1=120,2=80", "stratum_areas") == {"1": "120", "2": "80"}
    for text, cause in (("a=1,200,b=80", "ambiguous"), ("a=1,a=2", "twice"), ("a=1,b", "half a pair")):
        with pytest.raises(sr.InputError, match=cause):
            read_pairs(text, "stratum_areas")
