<!-- Keeps the XML docs of public types alone. Those of the internal ones are most of the file, and no use to a package's users. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="xml" encoding="utf-8" indent="no" />

  <!-- The lines of PublicAPI.Shipped.txt that name a type, each between semicolons. -->
  <xsl:param name="types" />

  <xsl:template match="@*|node()">
    <xsl:copy><xsl:apply-templates select="@*|node()" /></xsl:copy>
  </xsl:template>

  <!-- The compiler indents every line by twelve spaces. Outside code, a run of spaces means one. -->
  <xsl:template match="text()[not(ancestor::code)]">
    <xsl:variable name="spaced" select="normalize-space(concat('|', ., '|'))" />
    <xsl:value-of select="substring($spaced, 2, string-length($spaced) - 2)" />
  </xsl:template>

  <xsl:template match="members">
    <members><xsl:apply-templates select="member" /></members>
  </xsl:template>

  <!-- A name such as M:NDNet.NDarray`1.At(…) has a public type among its prefixes that end before a dot or a backtick. -->
  <xsl:template match="member">
    <xsl:param name="prefix" select="'NDNet'" />
    <xsl:param name="rest" select="concat(translate(substring-after(@name, ':NDNet.'), '`(', '..'), '.')" />
    <xsl:choose>
      <xsl:when test="contains($types, concat(';', $prefix, ';'))">
        <xsl:copy><xsl:apply-templates select="@*|*" /></xsl:copy>
      </xsl:when>
      <xsl:when test="$rest">
        <xsl:apply-templates select=".">
          <xsl:with-param name="prefix" select="concat($prefix, '.', substring-before($rest, '.'))" />
          <xsl:with-param name="rest" select="substring-after($rest, '.')" />
        </xsl:apply-templates>
      </xsl:when>
    </xsl:choose>
  </xsl:template>
</xsl:stylesheet>
