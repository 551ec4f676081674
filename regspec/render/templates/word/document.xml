<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{# Lengths are in twentieths of a point, and font sizes in half points. #}
{% set count = table.header | length %}
{% set page = (16838, 11906) if count > 6 else (11906, 16838) %}
{% set width = [(page[0] - 2268) // count, 2200] | min %}
{% macro paragraph(text, side) -%}
<w:p><w:pPr><w:spacing w:before="20" w:after="20"/><w:jc w:val="{{ side }}"/></w:pPr><w:r><w:rPr><w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman"/><w:sz w:val="20"/></w:rPr><w:t xml:space="preserve">{{ text }}</w:t></w:r></w:p>
{%- endmacro %}
<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>
<w:tbl>
<w:tblPr><w:tblW w:w="{{ width * count }}" w:type="dxa"/><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders></w:tblPr>
<w:tblGrid>{% for _ in table.header %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
{% for part in ([table.header], table.rows, table.footer) %}
{% set heading = loop.first %}
{% for row in table.text(part) %}
{% set ruled = loop.first and not heading %}
<w:tr>{% if heading %}<w:trPr><w:tblHeader/></w:trPr>{% endif %}
{% for cell in row %}
<w:tc><w:tcPr><w:tcW w:w="{{ width }}" w:type="dxa"/>{% if ruled %}<w:tcBorders><w:top w:val="single" w:sz="4"/></w:tcBorders>{% endif %}</w:tcPr>{{ paragraph(cell, "left" if loop.first else "center") }}</w:tc>
{% endfor %}
</w:tr>
{% endfor %}
{% endfor %}
</w:tbl>
{{ paragraph(table.note, "left") }}
<w:sectPr><w:pgSz w:w="{{ page[0] }}" w:h="{{ page[1] }}"{% if count > 6 %} w:orient="landscape"{% endif %}/><w:pgMar w:top="1134" w:right="1134" w:bottom="1134" w:left="1134" w:header="567" w:footer="567" w:gutter="0"/></w:sectPr>
</w:body></w:document>
