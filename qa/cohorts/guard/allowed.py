"""Everything that a query may be made of, by sqlglot's names. What is not listed is refused."""

MAX_SQL_LENGTH = 20_000

SYNTAX = frozenset(
    """
    select union intersect except subquery with cte from join where group having qualify order ordered limit offset
    fetch limitoptions distinct table tablealias alias column identifier star literal boolean null paren tuple values
    and or not eq neq gt gte lt lte nullsafeeq nullsafeneq is in between like ilike escape exists any all case if
    add sub mul div intdiv mod neg dpipe interval var datatype datatypeparam window windowspec filter withingroup
    rollup cube groupingsets
    """.split()  # noqa: SIM905
)

FUNCTIONS = frozenset(
    """
    count countif sum avg min max median mode stddev stddevpop stddevsamp variance variancepop corr quantile
    percentilecont percentiledisc logicaland logicalor groupconcat grouping
    rownumber rank denserank ntile lag lead firstvalue lastvalue percentrank cumedist
    cast trycast coalesce nullif greatest least abs round floor ceil sign sqrt pow exp ln log trunc
    lower upper length trim substring left right concat strposition startswith contains splitpart replace
    regexplike regexpilike regexpfullmatch
    currentdate currenttimestamp extract year month day quarter date datediff dateadd datesub datetrunc timestamptrunc
    datefromparts timetostr age date_part datepart date_sub make_date now strtodate strtotime lastday week weekofyear
    dayofweek dayofweekiso dayname monthname hour widthbucket
    """.split()  # noqa: SIM905
)

TYPES = frozenset(
    """
    BOOLEAN TINYINT SMALLINT INT BIGINT DECIMAL FLOAT DOUBLE TEXT VARCHAR DATE DATETIME TIMESTAMP TIMESTAMPNTZ INTERVAL
    """.split()  # noqa: SIM905
)
