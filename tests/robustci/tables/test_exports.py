"""Files as programs export them, each with its true values."""

import pytest

from tests.robustci.tables.samples import read, workbook

#: The column, its values, its unit, and the file.
EXPORTS = {
    "one price": ("v", [9.99] * 3 + [29.97], "", "item,v\na,9.99\nb,9.99\nc,9.99\nd,29.97"),
    "a status": ("v", [5, 31, 900], "", "status,v\nOpen,5\nClosed,31\nCreated,900"),
    "a year": ("v", [5, 7, 2015], "", "k,v\na,5\nb,7\nCost of goods in the north,2015"),
    "years": ("v", [1999, 2001], "", "film,v\nHeat,1999\nThe Lord of the Rings, 2001"),
    "a true minus": ("v", [12.5, -18.4, 3], "", "name,v\na,12.5\nb,−18.4\nc,3"),
    "R with spaces": ("score", [3.5, 4.5], "", '"dose" "score"\n"1" 10 3.5\n"2" 20 4.5'),
    "R with commas": ("score", [3.5, 4.5], "", '"dose","score"\n"1",10,3.5\n"2",20,4.5\n'),
    "R with names": ("mpg", [21, 22.8], "", '"mpg" "cyl"\n"Mazda RX4" 21 6\n"Datsun 710" 22.8 4\n'),
    "R with one column": ("x", [3.5, 4], "", '"x"\n"1" 3.5\n"2" 4\n'),
    "R with one column and commas": ("x", [35, 4], "", '"x"\n"1",35\n"2",4\n'),
    "R write.csv2": ("x", [3.5, 4], "", '"";"g";"x"\n"1";"a";3,5\n"2";"b";NA\n"3";"b";4\n'),
    "R unquoted": ("logFC", [1.25, -0.5], "", "mean\tlogFC\nTP53\t10.1\t1.25\nEGFR\t7.3\t-0.5\n"),
    "aligned": ("x", [1.613, 22.125], "", "  id      x\n   1  1.613\n   2 22.125\n"),
    "survey": (
        "Q1", [4, 2], "",
        'Id,Q1,Q2\nResponse ID,"From 1 to 5, how was it?",Top 3\n'
        '"{""ImportId"":""_id""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
        "R_1,4,a\nR_2,2,b\n",
    ),
    "survey with a short question": (
        "Q1", [4, 2], "", 'Q1,Q2\nTop 3,2024\n{"ImportId":"QID1"},{"ImportId":"QID2"}\n4,1\n2,1\n',
    ),
    "analytics": (
        "Sessions", [30, 20], "",
        "Channel,Sessions\nDirect,30\nEmail,20\n\n# next\nCountry,Users\nFR,500",
    ),
    "no gap": ("x", [30, 20], "", "g,x\na,30\nb,20\n# next\n,Users\nFR,500\n"),
    "analytics with a total": (
        "Users", [1204, 310], "",
        '# ----\n# All Users\n# 20240101-20240131\n# ----\n\nPage,Users,Time\n/a,"1,204",00:01:23\n'
        '/b,310,00:00:40\n,"1,514",00:01:14\n\nDay Index,Events\n1/1/24,50\n1/2/24,61\n',
    ),
    "advertising": (
        "Cost", [16.5, 9.25], "",
        "Campaign,Type,Cost\nA,Campaign Total,16.50\nB,Daily,9.25\nTotal: Campaigns,,25.75\n"
        "Total: Account,,25.75\nTotal: Video,,16.50\nTotal: Search,,9.25",
    ),
    "German bank": (
        "Betrag", [-1250, 2590, -45.9], "€",
        '"Konto";"DE02 1203"\n"Kontostand vom 31.01.2024:";"4.210,55 €"\n""\n'
        '"Buchung";"Empfänger";"Betrag"\n"02.01.24";"Miete";"-1.250 €"\n'
        '"03.01.24";"Total Energies Lohn";"2.590 €"\n"05.01.24";"Markt";"-45,90 €"\n',
    ),
    "American bank": (
        "Amount", [-4.5, 2100, -1200], "$",
        "Details,Date,Description,Amount,Check\nDEBIT,01/02/2024,COFFEE,-$4.50,,\n"
        'CREDIT,01/03/2024,PAY,"$2,100.00",,\nCHECK,01/04/2024,RENT,"($1,200.00)",101,\n',
    ),
    "French Excel": (
        "Montant", [1234.5, 87, 410.25], "€",
        "Client;Montant;;\nA;1\u202f234,50 €;;\nB;87,00 €;;\nC;410,25 €;;\n;;;\n"
        "Total général;1\u202f731,75 €;;\n",
    ),
    "Swiss": ("Preis", [1234.5, 80], "CHF", "Art;Preis\na;CHF 1'234.50\nb;CHF 80.00\n"),
    "statistics office": (
        "Einwohner", [2953270, 1892122, 684864], "",
        "Tabelle: 12411-0010\nBevölkerung: Länder, Stichtag;;\nLand;Einwohner;Fläche\n;Anzahl;km2\n"
        "Holstein;2.953.270;15804,3\nHamburg;1.892.122;755,1\nBremen;684.864;419,6\n"
        "Insgesamt;5.530.256;16979,0\n__________\n© Statistisches Amt, 2024\nStand: 01.02.2024\n",
    ),
    "years as columns": (
        "2023", [3.1, 5.6], "",
        "geo\t2022\t2023\nAT\t4.8\t3.1\nBE\t: \t:\ngeo\t2022\t2023\nBG\t4.2\t5.6\n",
    ),
    "census": (
        "Estimate", [1250, 980, 770], "",
        'Label,Estimate,Margin\nTotal:,"3,000",±50\n  Under 18,"1,250",±30\n  18 to 64,980,±20\n'
        "  65 and over,770,±25\n",
    ),
    "plate reader": (
        "OD", [0.412, 1.613, 2.25], "",
        "Instrument\tReader 3\nWavelength\t450\n\nWell\tOD\nA1\t0.412\nA2\t1.613\nA3\t2.250\n\n"
        "Mean\t1.425\nSD\t0.933\nCount\t3\n",
    ),
    "logger": ("T", [21.5, 22], "", "time,T,flow\ns,°C,m3/h\n0,21.5,3\n1,22.0,4\n"),
    "psql": ("x", [3, 14], "", " id | x \n----+----\n  1 |  3\n  2 | 14\n(2 rows)\n"),
    "Markdown": ("x", [3, 14], "", "| g | x |\n|:--|--:|\n| a | 3 |\n| b | 14 |\n"),
    "pandas margins": ("x", [2.5, 4, 7.75], "", "g,x\na,2.5\nb,4.0\nc,7.75\nAll,4.75\n"),
    "a comment": ("x", [3, 9, 4], "", "id,x,comment\n1,3,fine\n2,9,\n3,4,all good\n"),
    "an address": ("x", [3, 9], "", 'x,address\n3,"1 High St,\nLeeds"\n9,York\n'),
    "a space before quotes": ("x", [3, 9], "", 'name, x\n"Smith, J", 3\n"Li", 9\n'),
    "clock": ("t", [83, 3725.5, 2710], "s", "t\n0:01:23\n1:02:05.5\n45:10\n"),
    "laps": ("t", [83.25, 59.5], "s", "g,t\na,1:23.25\nb,59.5 s\n"),
    "pandas durations": ("t", [83, 90000], "s", "g,t\na,0 days 00:01:23\nb,1 days 01:00:00\n"),
    "negative durations": ("t", [-60, -60], "s", "g,t\na,-1 days +23:59:00\nb,-0:01:00\n"),
    "spelled durations": ("t", [5400, 83, 45, 120], "s", "t\n1h 30m\n1m23s\n45s\n2m\n"),
    "benchmarks": ("t", [850, 1200, 2e6, 3000], "ns", "t\n850 ns\n1.2 µs\n2ms\n3 us\n"),
    "days": ("t", [1, 3], "d", "t\n1 day\n3 days\n"),
    "megabytes": ("x", [12, 0, 3.5], "MB", "x\n12 MB\n0\n3.5MB\n"),
    "pressure": ("x", [120, 135], "mmHg", "x\n120 mmHg\n135 mmHg\n"),
    "concentration": ("x", [5.5, 6], "mmol/L", "g;x\na;5,5 mmol/L\nb;6 mmol/L\n"),
    "area": ("x", [45, 80], "m2", "x\n45 m²\n80 m²\n"),
    "metres": ("x", [5, 8], "m", "x\n5 m\n8 m\n"),
    "numbered orders": ("x", [1, 90, 3], "", "g,x\n#1001,1\n#1002,90\n#1003,3\nTotal,94\n"),
    "a failed lookup": ("x", [1, 90, 3], "", "g,x\na,1\n#N/A,90\nc,3\n"),
    "a longer last label": ("x", [3, 5, 9], "", "age,x\n18-24,3\n25-34,5\nNot stated,9\n"),
    "years with a gap": ("x", [1999, 2001, 2005], "", "g,x\na,1999\n\nb,2001\nc,2005\n"),
    "no unit": ("x", [3, 9], "", "g,x\n,-\na,3\nb,9\n"),
    "a word like a sum": ("x", [3, 9, 4], "", "sport,x\nSome,3\nNever,9\nOften,4\n"),
    "one column": ("x", [2691.77, 4921.13, 60.66], "", "x\n2691.77\n4921.13\n60.66\n"),
    "a gap between groups": ("x", [3, 5, 9, 2], "", "g,x\nold,3\nold,5\n\nnew ad,9\nnew ad,2\n"),
    "a count as a footnote": ("x", [3, 5], "", "g,x\na,3\nb,5\n\nn = 2\n"),
    "no year below a gap": ("x", [7, 1984, 30], "", "g,x\na,7\nb,n/a\nc,1984\nd,30\n"),
    "a review": ("x", [3, 9], "", 'x,text\n3,"Good.\nCheap, too.\nSo, buy it."\n9,Bad\n'),
    "quoted dollars": ("x", [1799, 1859], "$", 'g,x\na,"$1,799"\nb,"$1,859"\n'),
    "round thousands": ("x", [52000, 61500], "", 'g,x\na,"52,000"\nb,"61,500"\n'),
    "thousands beside decimals": ("x", [1799, 1859], "", 'r,x\n2.5,"1,799"\n3,"1,859"\n'),
    "a bare total": ("x", [81, 47, 4], "", "t,c,x\n1,ok,81\n2,all fine,47\n3,ok,4\n,,132\n"),
    "a blank and a 0": ("x", [0, 0, 83, 6], "", "c,g,x\nok,a,0\n,a,0\nok,b,83\nok,b,6\nSum,,89"),
    "short subtotals": ("x", [2, 3, 4], "", "g,x\na,2\na,3\nSubtotal,5\nb,4\nSubtotal,4\n"),
    "a dash beside a zero": ("x", [0, 4], "", "g,x\na,0\nb,-\nc,4\n"),
}  # fmt: skip


@pytest.mark.parametrize(("column", "values", "unit", "data"), EXPORTS.values(), ids=EXPORTS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_exports(column, values, unit, data, end):
    table = read(data.replace("\n", end), column)
    assert (table.values.tolist(), table.measure) == (values, unit)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("g,x,n\na,125,1\nb,310,2\nc,4", "Row 4 .* cut short.* --rows 2-3"),
        ('"g","x"\n"a","125"\n"b","31', "Row 3 .* cut short"),
        ('g,x\na,"1,799"\nb,"1,859"\n', "--decimal comma"),
        ("c,g,x\nok,a,19\na Total,,19\n,b,20\nb Total,,20\n", "may be a total"),
        ("g,x\na,0\nSubtotal,0\nb,0\nb,0\nSubtotal,0\n", "Rows 3 .*, 6 .* may be a total"),
        ("c,g,x\nlate,a,2\nall fine,b,2\n", "Row 3 .* may be a total"),
        ("t,n,x\n1,2,0\n2,3,0\n3,8,0\n,,0\n", "Row 5 may be a total"),
    ],
)
def test_what_an_option_settles(data, message):
    with pytest.raises(ValueError, match=message):
        read(data, "x", by="g" if "g" in data else None)


def test_valid_utf8_is_utf8():
    assert list(read("g,v\n≥65,1\n≥65,2\nb,3\nb,5", "v", by="g").by.categories) == ["b", "≥65"]


def test_a_second_table_in_a_workbook():
    rows = [["g", "x"], ["a", 30], ["b", 20], [], ["By country"], ["Land", "Users"], ["FR", 500]]
    assert read(workbook(rows), "x").values.tolist() == [30, 20]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("g,x\na,1,5\nb,2,5\n", "more cells"),
        ("g,x\n1,12,5\n2,13,7\n", "more cells"),
        ("g,x,note\na,5,\nb,1,234,\n", "more cells"),
        ("g,x\na,850 KB\nb,1.2 MB\n", "different units"),
        ("g,x\na,850\nb,12 K\n", "different units"),
        ("g,x\na,7\nb,ND\n", "is a limit"),
        ("g,x\na,1\nb,2\n\nGroup B\nc,absent\nd,4\n", "--rows"),
        ("g,x\na,ten\nb,7\n", "'ten' in row 2"),
        ("g n x\na  3\nb 2 5\nc 2 6\n", "or fewer"),
        ("g,x\na,1\0\0\0\0007\nb,7\n", "in row 2 .* not a number"),
        ('g,x,y\n"a\nb,1,2\nc,3,4\nd,5,6\n', "Row 2 opens a quotation mark"),
        ("g,x\na,below 5\nb,7\n", "is a limit"),
        ("g,x\na,7\nb,≥100\n", "is a limit"),
        ("g,x\nNorth,1\n,7\n,4\nSouth,3\n,9\n,5\n", "Fill it down"),
    ],
)
def test_what_no_option_settles(data, message):
    with pytest.raises(ValueError, match=message):
        read(data, "x", by="g")
